//! The flags that name a cluster.
