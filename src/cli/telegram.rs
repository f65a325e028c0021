//! `friday telegram`

use crate::model::AgentCommand;
use crate::model::Origin;
use crate::model::Paths;
use crate::model::TOKEN_VARIABLE;
use crate::util::text::pluralize;
use std::io;
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;
use anyhow::ensure;
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use super::Status;
use super::remark;
use super::say;
use crate::config::Config;
use crate::ipc;
use crate::ipc::Connection;
use crate::ipc::Lock;
use crate::ipc::Starter;
use crate::protocol::BridgeStatus;
use crate::protocol::Event;
use crate::protocol::Outcome;
use crate::protocol::Request;
use crate::store;
use crate::store::Store;
use crate::store::Write;
use crate::store::telegram::Change;
use crate::telegram::Api;
use crate::telegram::Token;

const LINK_LIFE: Duration = Duration::from_secs(600);

#[derive(clap::Subcommand)]
pub enum TelegramCommand {
    /// Check and store a bot token from @BotFather, then pair a phone
    Setup,
    /// Show a one-use link that lets a phone in
    Pair,
    /// Shut paired phones out
    Unpair {
        /// Only this Telegram user id
        user: Option<i64>,
    },
}

pub async fn run(paths: Paths, command: TelegramCommand, agent: Option<AgentCommand>) -> Result<Status> {
    let config = Config::load(&paths)?;
    let starter = Starter::new(paths.clone(), ipc::hello(Origin::Script, agent, &paths))?;
    match command {
        TelegramCommand::Setup => {
            let token = read_token()?;
            let api = Api::new(token.clone(), &config.telegram.api_url)?;
            let bot = api.username().await.context("The token was not stored")?;
            token.save(&paths)?;
            say(&format!("The token of @{bot} is stored in {}", paths.token().display()))?;
            if Token::load(&paths).ok().flatten() != Some(token) {
                remark(&format!("{TOKEN_VARIABLE} is set, and is used in its place."));
            }
            pair(&starter).await?;
        }
        TelegramCommand::Pair => {
            let is_running = Lock::try_take(&paths)?.is_none();
            ensure!(
                is_running || Token::load(&paths)?.is_some(),
                "There is no bot token yet. Run `friday telegram setup`."
            );
            pair(&starter).await?;
        }
        TelegramCommand::Unpair { user } => unpair(&paths, &config, &starter, user).await?,
    }
    Ok(Status::Done)
}

fn read_token() -> Result<Token> {
    if io::stdin().is_terminal() {
        remark("In Telegram, send /newbot to @BotFather. It answers with a token.");
        return Token::parse(&rpassword::prompt_password("Token (not shown): ")?);
    }
    Token::parse(&io::stdin().lines().next().transpose()?.unwrap_or_default())
}

async fn ask(connection: &mut Connection, request: Request) -> Result<String> {
    connection.send(1, request);
    loop {
        match connection.event().await.context("The core went away. Try again.")? {
            Event::Reply { reply, .. } if reply.outcome == Outcome::Failed => bail!(reply.text),
            Event::Reply { reply, .. } => return Ok(reply.text),
            _ => {}
        }
    }
}

async fn pair(starter: &Starter) -> Result<()> {
    let (mut connection, _) = starter.attach(Duration::ZERO).await?;
    let link = ask(&mut connection, Request::Pair).await?;
    let code = QrCode::new(&link).ok().context("The link does not fit a QR code")?.render::<Dense1x2>().build();
    if io::stdout().is_terminal() {
        // Black on white whatever the theme, since not every camera reads a negative.
        code.lines().try_for_each(|row| {
            io::Write::write_all(&mut io::stdout(), format!("\x1b[30;107m{row}\x1b[0m\n").as_bytes())
        })?;
    } else {
        say(&code)?;
    }
    say(&format!(
        "Open this on your phone and press Start. It works once, for ten minutes:\n{link}\n\
         Whoever opens it can run your agents. Turns typed at the desk will be copied to Telegram without a sound; \
         /mirror off stops that for a project."
    ))?;
    if !io::stdout().is_terminal() {
        return Ok(());
    }
    let paired = async {
        loop {
            if let Event::Bridge(BridgeStatus { last_paired: Some(user), .. }) = connection.event().await? {
                return Some(user);
            }
        }
    };
    let user = tokio::time::timeout(LINK_LIFE, paired).await.ok().flatten();
    let user = user.context("The link is no longer valid. `friday telegram pair` makes another.")?;
    Ok(say(&format!("Paired with Telegram user {user}. Friday keeps running for it; `friday stop` ends that."))?)
}

async fn unpair(paths: &Paths, config: &Config, starter: &Starter, user: Option<i64>) -> Result<()> {
    let mut paired = store::peek(&paths.database(), |db| db.paired_users())?;
    paired.retain(|paired| user.is_none_or(|user| user == *paired));
    // Starting a core would greet the very phone that is being shut out.
    match Lock::try_take(paths)? {
        Some(_lock) => Store::open(&paths.database())?.commit([Write::Telegram(Change::Unpair(user))])?,
        None => _ = ask(&mut starter.attach(Duration::ZERO).await?.0, Request::Unpair { user }).await?,
    }
    say(&format!("Unpaired {}.", pluralize(paired.len(), "user")))?;
    for listed in config.telegram.allowed_users.iter().filter(|listed| user.is_none_or(|user| user == **listed)) {
        remark(&format!("User {listed} is still let in by allowed_users in {}", paths.settings().display()));
    }
    Ok(())
}
