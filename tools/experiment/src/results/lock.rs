//! Keeping two commands that share a folder from making the same run.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// A locked file, which goes away with the lock. The system frees a killed process's lock.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// `None` if another holds it.
    pub fn try_take(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::create(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // Its last holder may have removed the file since it was opened here.
        match fs::metadata(&path) {
            Ok(named) if named.ino() == file.metadata()?.ino() => {
                Ok(Some(Self { path, _file: file }))
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(None),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that stays is harmless, since it is no longer locked.
        let _ = fs::remove_file(&self.path);
    }
}
