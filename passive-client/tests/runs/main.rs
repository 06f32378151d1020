//! Whole runs in virtual time, put together from the public steps.

mod damage;
mod detector;
mod figures;
mod loading;
mod proxied;
mod rejoining;
mod rollback;
mod scene;
