//! The admin protocol, ad1.
