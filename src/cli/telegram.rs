//! `friday telegram`

use std::io;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use super::client_info::client_info;
use super::output::{ExitStatus, eprint_line, print_line};
use crate::client::{Connection, ConnectionEvent, Connector};
use crate::config::Config;
use crate::model::{AgentCommand, Origin, Paths, TOKEN_VARIABLE};
use crate::protocol::{Outcome, PhoneRequest, Request};
use crate::store;
use crate::store::Store;
use crate::store::telegram::TelegramWrite;
use crate::telegram::{Api, Token};
use crate::util::lock::ProcessLock;
use crate::util::text::pluralize;

const LINK_LIFE: Duration = Duration::from_secs(600);

#[derive(clap::Subcommand)]
pub enum TelegramCommand {
    /// Check and store a bot token from @BotFather, then pair a phone
    Setup,
    /// Show a one-time link that pairs a phone with the bot
    Pair,
    /// Remove the access of paired phones
    Unpair {
        /// Unpair only the Telegram user with this id
        user: Option<i64>,
    },
}

pub async fn run(paths: Paths, command: TelegramCommand, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let config = Config::load(&paths)?;
    let connector = Connector::new(paths.clone(), client_info(Origin::Script, agent, &paths))?;
    match command {
        TelegramCommand::Setup => {
            let token = read_token()?;
            let api = Api::new(token.clone(), &config.telegram.api_url)?;
            let bot = api.bot().await.context("The token was not stored")?;
            token.save(&paths)?;
            print_line(&format!(
                "The token of @{} is stored in {}\n{}",
                bot.username,
                paths.token().display(),
                bot.describe_topics()
            ))?;
            if Token::load(&paths).ok().flatten() != Some(token) {
                eprint_line(&format!(
                    "{TOKEN_VARIABLE} is set, so Friday uses it instead of the stored token."
                ));
            }
            pair(&connector).await?;
        }
        TelegramCommand::Pair => {
            let is_running = ProcessLock::holder(&paths.lock()).is_some();
            ensure!(
                is_running || Token::load(&paths)?.is_some(),
                "There is no bot token yet. Run `friday telegram setup`."
            );
            pair(&connector).await?;
        }
        TelegramCommand::Unpair { user } => unpair(&paths, &config, &connector, user).await?,
    }
    Ok(ExitStatus::Done)
}

fn read_token() -> Result<Token> {
    if io::stdin().is_terminal() {
        eprint_line("In Telegram, send /newbot to @BotFather. It answers with a token.");
        return Token::parse(&rpassword::prompt_password("Token (not shown): ")?);
    }
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Token::parse(line.trim_end())
}

async fn ask(connection: &mut Connection, request: PhoneRequest) -> Result<String> {
    let reply = connection
        .ask(Request::Phone(request), eprint_line)
        .await
        .context("Lost the connection to Friday's background process. Try again.")?;
    ensure!(reply.outcome != Outcome::Failed, reply.text);
    Ok(reply.text)
}

async fn pair(connector: &Connector) -> Result<()> {
    let (mut connection, _) = connector.connect().await?;
    let link = ask(&mut connection, PhoneRequest::Pair).await?;
    let code = QrCode::new(&link)
        .ok()
        .context("The pairing link is too long for a QR code")?
        .render::<Dense1x2>()
        .build();
    if io::stdout().is_terminal() {
        // The code is black on white in every theme, because some cameras cannot read an inverted QR code.
        for row in code.lines() {
            writeln!(io::stdout(), "\x1b[30;107m{row}\x1b[0m")?;
        }
    } else {
        print_line(&code)?;
    }
    print_line(&format!(
        "Open this link on your phone and press Start. It works once, and expires in ten minutes:\n{link}\n\
         Whoever opens it can run your agents. Turns that you start in the terminal are copied to Telegram \
         without a sound. Run /mirror off to stop that for a repository."
    ))?;
    if !io::stdout().is_terminal() {
        return Ok(());
    }
    let paired = async {
        while connection.replica().health().last_paired.is_none() {
            if let ConnectionEvent::Lost { .. } = connection.next().await {
                break;
            }
        }
        connection.replica().health().last_paired
    };
    let user = tokio::time::timeout(LINK_LIFE, paired).await.ok().flatten();
    let user = user.context("The link is no longer valid. Run `friday telegram pair` for a new one.")?;
    Ok(print_line(&format!(
        "Paired with Telegram user {user}. Friday now keeps running in the background until you run `friday stop`."
    ))?)
}

async fn unpair(paths: &Paths, config: &Config, connector: &Connector, user: Option<i64>) -> Result<()> {
    let mut paired = store::peek(&paths.database(), store::telegram::paired_users)?;
    paired.retain(|paired| user.is_none_or(|user| user == *paired));
    // If no server is running, write to the database directly. A newly started server would send a greeting to the
    // phone that is being unpaired.
    if let Some(_lock) = ProcessLock::try_take(&paths.lock())? {
        Store::open(&paths.database())?
            .commit(vec![store::Write::Telegram(TelegramWrite::Unpair(user))])
            .await?;
    } else {
        let (mut connection, _) = connector.connect().await?;
        ask(&mut connection, PhoneRequest::Unpair(user)).await?;
    }
    print_line(&format!("Unpaired {}.", pluralize(paired.len(), "user")))?;
    for listed in config
        .telegram
        .allowed_users
        .iter()
        .filter(|listed| user.is_none_or(|user| user == **listed))
    {
        eprint_line(&format!(
            "User {listed} still has access. To revoke the access, remove that id from allowed_users in {}",
            paths.settings().display()
        ));
    }
    Ok(())
}
