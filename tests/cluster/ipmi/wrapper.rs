//! A script on the controller's PATH in place of `ipmitool`.

use std::{env, fs, os::unix::fs::PermissionsExt, path::PathBuf};

use crate::support::*;

/// Gives the script's folder, in which `real` is the program itself. Takes effect at the controller's next start.
pub fn install(world: &mut World, script: &str) -> PathBuf {
    let dir = world.dir.path().join("bin");
    fs::create_dir(&dir).unwrap();
    std::os::unix::fs::symlink(server_program("ipmitool"), dir.join("real")).unwrap();
    fs::write(dir.join("ipmitool"), script).unwrap();
    fs::set_permissions(dir.join("ipmitool"), fs::Permissions::from_mode(0o755)).unwrap();
    world.variables.insert("PATH", format!("{}:{}", dir.display(), env::var("PATH").unwrap()));
    dir
}
