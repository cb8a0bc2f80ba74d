//! Whilom's statements over two clocks, in redb, SQLite or memory.
