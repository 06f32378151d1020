//! Finds conflicting critical sections.
