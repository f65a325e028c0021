//! The Bot API calls that Friday makes, and what their failures mean.

use std::io::Cursor;
use std::time::Duration;

use anyhow::Context;
use futures::TryStreamExt;
use tgbot::api::{Client, ExecuteError, Method};
use tgbot::types::{self as bot, LinkPreviewOptions, ParseMode};
use tokio::time::timeout;

use super::token::Token;
use crate::util::text::excerpt;

pub const LONG_POLL: Duration = Duration::from_secs(50);
const DOWNLOAD_LIMIT: usize = 20 << 20;
const CALL_LIMIT: Duration = Duration::from_secs(20);
const TRANSFER_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("Telegram is unreachable ({0}); check the network")]
    Outage(String),
    #[error("Telegram asked Friday to slow down")]
    TooFast(Duration),
    #[error("Telegram refused the token; run `friday telegram setup`")]
    BadToken,
    #[error("Telegram has a second poller on this bot; stop the other program")]
    SecondPoller,
    #[error("Telegram has a webhook set for this bot; delete it, or use another bot")]
    Webhook,
    #[error("Telegram says the bot is blocked; unblock it on the phone")]
    Blocked,
    #[error("Telegram has no chat with an allowed user; write to the bot first")]
    NoChat,
    #[error("Telegram refused a request: {0}")]
    Refused(String),
}

/// A row of buttons holds one; each has a label and the data that a press brings back.
pub type Keyboard = Vec<(String, String)>;

pub struct Api {
    client: Client,
    token: Token,
}

impl Api {
    /// Reads the system's certificates, which takes a moment.
    pub fn new(token: Token, url: &str) -> anyhow::Result<Self> {
        let mut http = reqwest::Client::builder()
            .connect_timeout(CALL_LIMIT)
            .redirect(reqwest::redirect::Policy::none());
        if url.starts_with("http:") {
            // A Bot API server on this machine needs none.
            http = http.tls_certs_only([]);
        }
        let client = Client::with_http_client(
            http.build().context("Telegram needs the system's CA certificates")?,
            token.secret(),
        );
        Ok(Self {
            client: client.with_host(url).with_max_retries(0),
            token,
        })
    }

    async fn call<M: Method<Response: serde::de::DeserializeOwned + Send + 'static>>(
        &self,
        limit: Duration,
        method: M,
    ) -> Result<M::Response, ApiError> {
        let error = match timeout(limit, self.client.execute(method)).await {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(ExecuteError::Response(error))) => error,
            Ok(Err(ExecuteError::Http(error))) if error.is_decode() => {
                return Err(ApiError::Outage("a bad answer".to_owned()));
            }
            Ok(Err(error)) => return Err(self.outage(error)),
            Err(_) => return Err(ApiError::Outage("no answer".to_owned())),
        };
        let why = self.token.redact(error.description());
        Err(match (error.retry_after(), error.error_code()) {
            (Some(seconds), _) => ApiError::TooFast(Duration::from_secs(seconds.min(86_400))),
            (_, Some(401 | 404)) => ApiError::BadToken,
            (_, Some(409)) if why.contains("webhook") => ApiError::Webhook,
            (_, Some(409)) => ApiError::SecondPoller,
            _ if why.contains("chat not found") || why.contains("can't initiate") => ApiError::NoChat,
            (_, Some(403)) => ApiError::Blocked,
            (_, Some(400 | 413)) => ApiError::Refused(why),
            _ => ApiError::Outage(why),
        })
    }

    /// Only the innermost cause, since the outer ones quote the address with the token in it.
    fn outage(&self, error: impl Into<anyhow::Error>) -> ApiError {
        ApiError::Outage(self.token.redact(&error.into().root_cause().to_string()))
    }

    pub async fn username(&self) -> Result<String, ApiError> {
        Ok(self.call(CALL_LIMIT, bot::GetBot).await?.username)
    }

    pub async fn check_no_webhook(&self) -> Result<(), ApiError> {
        if self.call(CALL_LIMIT, bot::GetWebhookInfo).await?.url.is_empty() {
            Ok(())
        } else {
            Err(ApiError::Webhook)
        }
    }

    pub async fn set_menu(&self, commands: impl Iterator<Item = (&str, &str)>) -> Result<(), ApiError> {
        let commands = commands.flat_map(|(name, does)| bot::BotCommand::new(name, does));
        self.call(CALL_LIMIT, bot::SetBotCommands::new(commands))
            .await
            .map(drop)
    }

    /// Asking from `offset` confirms every update before it.
    pub async fn updates(&self, offset: Option<i64>, wait: Duration) -> Result<Vec<bot::Update>, ApiError> {
        let kinds = [bot::AllowedUpdate::Message, bot::AllowedUpdate::CallbackQuery];
        let method = bot::GetUpdates::default()
            .with_allowed_updates(kinds)
            .with_timeout(wait);
        self.call(wait + CALL_LIMIT, method.with_offset(offset.unwrap_or(0)))
            .await
    }

    /// Returns the message's id. Previews are off, or Telegram would fetch any address that an agent wrote.
    pub async fn send(&self, chat: i64, html: &str, keyboard: Keyboard, is_loud: bool) -> Result<i64, ApiError> {
        let mut method = bot::SendMessage::new(chat, (html.to_owned(), ParseMode::Html))
            .with_link_preview_options(LinkPreviewOptions::disabled())
            .with_disable_notification(!is_loud);
        if !keyboard.is_empty() {
            method = method.with_reply_markup(markup(keyboard));
        }
        Ok(self.call(CALL_LIMIT, method).await?.id)
    }

    pub async fn edit(&self, chat: i64, message: i64, html: &str, keyboard: Keyboard) -> Result<i64, ApiError> {
        let method = bot::EditMessageText::for_chat_message(chat, message, (html.to_owned(), ParseMode::Html));
        let method = method
            .with_link_preview_options(LinkPreviewOptions::disabled())
            .with_reply_markup(markup(keyboard));
        match self.call(CALL_LIMIT, method).await {
            Err(ApiError::Refused(why)) if why.contains("not modified") => Ok(message),
            edited => edited.map(|_| message),
        }
    }

    pub async fn send_file(&self, chat: i64, name: &str, content: &str, caption: &str) -> Result<i64, ApiError> {
        let file = bot::InputFileReader::new(Cursor::new(content.as_bytes().to_vec())).with_file_name(name);
        let method = bot::SendDocument::new(chat, file).with_caption((caption.to_owned(), ParseMode::Html));
        Ok(self
            .call(TRANSFER_LIMIT, method.with_disable_notification(true))
            .await?
            .id)
    }

    pub async fn show_typing(&self, chat: i64) {
        _ = self
            .call(CALL_LIMIT, bot::SendChatAction::new(chat, bot::ChatAction::Typing))
            .await;
    }

    /// Stops a button's spinner. It would stop by itself, so a failure does not matter.
    pub async fn acknowledge(&self, press: &str, text: &str) {
        _ = self
            .call(
                CALL_LIMIT,
                bot::AnswerCallbackQuery::new(press).with_text(excerpt(text, 190)),
            )
            .await;
    }

    pub async fn download(&self, file: &str) -> Result<Vec<u8>, ApiError> {
        let too_big = || ApiError::Refused("the file is over the limit of 20 MB".to_owned());
        let path = self
            .call(CALL_LIMIT, bot::GetFile::new(file))
            .await?
            .file_path
            .ok_or_else(too_big)?;
        let transfer = async {
            let mut chunks = std::pin::pin!(
                self.client
                    .download_file(path)
                    .await
                    .map_err(|error| self.outage(error))?
            );
            let mut bytes = Vec::new();
            while let Some(chunk) = chunks.try_next().await.map_err(|error| self.outage(error))? {
                bytes.extend(chunk);
                if bytes.len() > DOWNLOAD_LIMIT {
                    return Err(too_big());
                }
            }
            Ok(bytes)
        };
        timeout(TRANSFER_LIMIT, transfer)
            .await
            .unwrap_or_else(|_| Err(ApiError::Outage("no answer".to_owned())))
    }
}

fn markup(keyboard: Keyboard) -> bot::InlineKeyboardMarkup {
    keyboard
        .into_iter()
        .map(|(label, data)| [bot::InlineKeyboardButton::for_callback_data(label, data)])
        .into()
}

/// Pauses that double, from half a second up to half a minute.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn after(&mut self, error: &ApiError) -> Duration {
        self.0 = (self.0 + 1).min(7);
        match error {
            ApiError::TooFast(pause) => *pause,
            _ => Duration::from_millis(250 << self.0),
        }
    }
}
