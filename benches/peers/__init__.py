"""The other engines that whilom is timed beside."""
