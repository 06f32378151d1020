//! Whole runs in virtual time, put together from the public steps.

mod detector;
mod rejoining;
mod rollback;
mod scene;
