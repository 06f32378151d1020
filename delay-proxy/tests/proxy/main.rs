//! The proxy as its users meet it. Real time appears only as a lower bound: nothing may be early.

mod command;
mod delays;
mod faults;
mod link;
mod recorded;
mod relay;
mod support;
mod voldemort;
