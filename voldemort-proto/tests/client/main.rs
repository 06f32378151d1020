//! The client against the stand-in and against hostile peers, in virtual time.

mod lab;
mod routes;
