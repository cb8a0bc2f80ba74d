//! A bitemporal Datalog engine in one redb or SQLite file.
