//! The client against the stand-in and against hostile peers, in virtual time.

mod durability;
mod healing;
mod hostile;
mod lab;
mod metadata;
mod outages;
mod pools;
mod routes;
mod zones;
