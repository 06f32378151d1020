//! Connections, time and tasks.
