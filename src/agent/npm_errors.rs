//! Explains why `npm install` failed.

/// Returns the cause and what to do about it, or `None` if npm's output names no cause that Friday knows.
pub fn explain(output: &str) -> Option<&'static str> {
    // Match on the message text, because npm has no separate error code for a version that is too new.
    if output.contains("with a date before") {
        return Some(TOO_NEW);
    }
    let code = output.lines().find_map(|line| {
        let rest = line
            .strip_prefix("npm error code ")
            .or_else(|| line.strip_prefix("npm ERR! code "));
        rest.map(str::trim)
    })?;
    Some(match code {
        "E401" | "ENEEDAUTH" => {
            "npm's registry refused your login (401). Run `npm login`, or correct the token in your .npmrc"
        }
        "E403" => "npm's registry forbids this package (403). Ask the registry's owner to allow it",
        "ENOVERSIONS" => TOO_NEW,
        "E404" | "ETARGET" => {
            "npm's registry lacks this version of the agent or one of its dependencies. Check `npm config get registry`"
        }
        "EBADENGINE" => "your Node.js is too old for this package. Run `friday doctor` to see the version it needs",
        "ENOSPC" | "EDQUOT" => "the disk is full. Free some space",
        "EACCES" | "EPERM" | "EROFS" => {
            "npm has no permission to write to a folder that it needs. Check the path in npm's output"
        }
        "ENOTFOUND" | "EAI_AGAIN" | "ECONNREFUSED" | "ECONNRESET" | "ENETUNREACH" | "ETIMEDOUT" => {
            "npm cannot reach its registry. Check the network, and npm's proxy settings"
        }
        code if code.contains("CERT") => "npm does not trust its registry's certificate. Check npm's `cafile` setting",
        _ => return None,
    })
}

const TOO_NEW: &str = "your npm setting `min-release-age` or `before` forbids a version as new as this one. \
                       Wait, change that setting, or put an older version of the agent on PATH";
