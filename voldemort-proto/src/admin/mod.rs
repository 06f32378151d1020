//! Voldemort's admin protocol, ad1.

#[cfg(feature = "standin")]
pub(crate) mod messages;
