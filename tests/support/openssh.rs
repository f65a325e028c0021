//! The real `ssh` and `sshd` between two sandboxes. No port is opened: ssh starts `sshd -i` through its `ProxyCommand`.

use std::path::Path;

use super::{Run, Sandbox};

pub const SSHD: &str = "/usr/sbin/sshd";

/// Makes the `ssh` of `local` log in to `remote` as the host `devbox`, where `shell` is the login shell.
///
/// `settings` go into ssh's settings file. They must have a `ProxyCommand` that runs `sshd.sh`, which is in the home of
/// `local`. That script needs a mount namespace of its own.
pub fn set_up(local: &mut Sandbox, remote: &Sandbox, shell: &Path, settings: &str) {
    let (here, there) = (local.home.display().to_string(), remote.home.display());
    keygen(local, &["-t", "ed25519", "-N", "", "-f", "host_key"]);
    keygen(local, &["-t", "ed25519", "-N", "", "-f", "user_key"]);
    local.write("known_hosts", format!("devbox {}", local.read("host_key.pub")));
    local.write("passwd", format!("me:*:1000:1000::{there}:{}\n", shell.display()));
    local.write("group", "me:*:1000:\n");
    local.write(
        "sshd_config",
        format!(
            "HostKey {here}/host_key
            AuthorizedKeysFile {here}/user_key.pub
            AuthenticationMethods publickey
            StrictModes no
            SetEnv DBUS_SYSTEM_BUS_ADDRESS={}\n",
            remote.env["DBUS_SYSTEM_BUS_ADDRESS"]
        ),
    );
    local.write(
        "ssh_config",
        format!(
            "User me
            IdentityFile {here}/user_key
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {here}/known_hosts
            {settings}\n"
        ),
    );
    // sshd runs as an ordinary user, because root's privilege separation needs more than one user id. For the same
    // reason, it needs ptys that belong to that user's only group.
    local.write(
        "sshd.sh",
        format!(
            "set -e
            mount -n --bind {here}/passwd /etc/passwd
            mount -n --bind {here}/group /etc/group
            mount -n -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
            exec unshare --map-user=1000 --map-group=1000 {SSHD} -i -f {here}/sshd_config -E {here}/sshd.log\n"
        ),
    );
    local.wrap_program("ssh", &format!(r#"exec "$REAL" -F {here}/ssh_config "$@""#));
}

pub fn keygen(local: &Sandbox, arguments: &[&str]) {
    let run = Run::of(local.program_in("ssh-keygen", "").args(arguments).spawn().unwrap());
    assert_eq!(run.code, 0, "{run:?}");
}
