//! Graph files, generators and partitions.
