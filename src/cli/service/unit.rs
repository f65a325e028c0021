//! The service's definition. All escaping of text for a service manager is done in this module.
//!
//! Both systemd and launchd restart the server after a crash and after `/kill` (exit status 75). They do not restart
//! the server after `friday stop` (exit status 0).

use anyhow::{Result, ensure};

pub const LAUNCHD_LABEL: &str = "dev.friday.core";

pub struct Service {
    pub program: String,
    pub home: String,
    pub log: String,
    pub env: Vec<(&'static str, String)>,
}

impl Service {
    pub fn systemd(&self) -> Result<String> {
        ensure!(
            !self.program.contains(|c: char| c.is_control() || "\"'\\".contains(c)),
            "systemd cannot run a program with a quote or a backslash in its path. Move {:?} elsewhere.",
            self.program
        );
        let env: String = self
            .env
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
            .collect();
        Ok(format!(
            "[Unit]\n\
             Description=Friday's background process\n\
             StartLimitIntervalSec=0\n\
             \n\
             [Service]\n\
             ExecStart={} serve --supervised\n\
             WorkingDirectory=~\n\
             {env}\
             Restart=on-failure\n\
             RestartSec=2\n\
             KillMode=mixed\n\
             OOMPolicy=continue\n\
             \n\
             [Install]\n\
             WantedBy=default.target\n",
            quote(&self.program)
        ))
    }

    pub fn launchd(&self) -> String {
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let env: String = self
            .env
            .iter()
            .map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value)))
            .collect();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <plist version=\"1.0\"><dict>\n  \
             <key>Label</key><string>{LAUNCHD_LABEL}</string>\n  \
             <key>ProgramArguments</key><array>{}<string>serve</string><string>--supervised</string></array>\n  \
             <key>WorkingDirectory</key>{}\n  \
             <key>EnvironmentVariables</key><dict>\n{env}  </dict>\n  \
             <key>ProcessType</key><string>Interactive</string>\n  \
             <key>StandardErrorPath</key>{}\n  \
             <key>RunAtLoad</key><true/>\n  \
             <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n  \
             <key>ThrottleInterval</key><integer>2</integer>\n\
             </dict></plist>\n",
            string(&self.program),
            string(&self.home),
            string(&self.log)
        )
    }
}

fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '%' => "%%".to_owned(),
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\x{:02x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_values() {
        let env = vec![("PATH", "/a b%h\"\nExecStart=<x>&".to_owned())];
        let service = Service {
            program: "/100% mine/friday".into(),
            home: "/h".into(),
            log: "/h/log".into(),
            env,
        };
        let unit = service.systemd().unwrap();
        assert!(unit.contains("\nExecStart=\"/100%% mine/friday\" serve --supervised\n"));
        assert!(unit.contains("\nEnvironment=\"PATH=/a b%%h\\\"\\x0aExecStart=<x>&\"\n"));
        assert!(service.launchd().contains("ExecStart=&lt;x&gt;&amp;</string>"));
    }

    #[test]
    fn the_managers_neither_stop_nor_slow_nor_silence_the_server() {
        let service = Service {
            program: "/friday".into(),
            home: "/h".into(),
            log: "/h/log".into(),
            env: Vec::new(),
        };
        assert!(service.systemd().unwrap().contains("\nOOMPolicy=continue\n"));
        let plist = service.launchd();
        assert!(plist.contains("<key>ProcessType</key><string>Interactive</string>"));
        assert!(plist.contains("<key>StandardErrorPath</key><string>/h/log</string>"));
    }
}
