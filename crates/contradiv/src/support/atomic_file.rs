//! Writing a file so that a crash or a full disk leaves either all of it or the file that was there before.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::error::{Error, ErrorKind, Result};

/// Fails now if `path` could not be written later, so that no work is done in vain.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let attempt = || match Destination::of(path)? {
        Destination::File(target) => temporary_beside(&target).map(drop),
        Destination::Stream => Ok(()),
    };
    attempt().map_err(|cause| {
        Error::options(format_args!("cannot write {}: {cause}; choose another output", path.display()))
    })
}

/// Writes to a temporary name, syncs, and renames.
pub(crate) fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let attempt = || match Destination::of(path)? {
        Destination::Stream => fill(&File::options().write(true).open(path)?),
        Destination::File(target) => {
            let temporary = temporary_beside(&target)?;
            fill(temporary.as_file())?;
            temporary.as_file().sync_all()?;
            temporary.persist(&target)?;
            // Not every system can sync a folder, and the file is whole without it.
            let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
            Ok(())
        }
    };
    attempt().map_err(|cause| {
        let path = path.display();
        Error::new(ErrorKind::Failed, format_args!("cannot write {path}: {cause}; any earlier file there is untouched"))
    })
}

enum Destination {
    /// With links followed, so that the rename replaces their target and not the link.
    File(PathBuf),
    /// A pipe or a device, which a rename would destroy.
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(io::Error::other("it is a folder")),
            Ok(found) if !found.is_file() => Ok(Self::Stream),
            Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
            Ok(_) => path.canonicalize().map(Self::File),
            Err(_) if !folder_of(path).is_dir() => Err(io::Error::other("its folder does not exist")),
            Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
                Err(io::Error::other("it names a folder"))
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::File(path.into())),
            Err(cause) => Err(cause),
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Has the permissions of the file that it will replace, or those of any new file.
fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let temporary =
        tempfile::Builder::new().prefix(".contradiv-").suffix(".partial").make_in(folder_of(target), create)?;
    if let Ok(replaced) = fs::metadata(target) {
        temporary.as_file().set_permissions(replaced.permissions())?;
    }
    Ok(temporary)
}
