//! The Bot API calls that Friday makes, and what their failures mean.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};
use reqwest::{Client, RequestBuilder};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::token::Token;
use crate::util::text::excerpt;

pub const LONG_POLL: Duration = Duration::from_secs(50);
const DOWNLOAD_LIMIT: usize = 20 << 20;
const CALL_LIMIT: Duration = Duration::from_secs(20);
const TRANSFER_LIMIT: Duration = Duration::from_secs(300);
/// The slowest speed, in bytes a second, at which an upload still has enough time.
const SLOWEST_UPLOAD: u64 = 30_000;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("Telegram is unreachable ({0}); check the network")]
    Outage(String),
    #[error("Telegram asked Friday to slow down")]
    TooFast(Duration),
    #[error("Telegram refused the token; run `friday telegram setup`")]
    BadToken,
    #[error("Telegram reports that another program uses this bot; stop that program")]
    SecondPoller,
    #[error("Telegram has a webhook set for this bot; delete the webhook, or use another bot")]
    Webhook,
    #[error("Telegram says the bot is blocked; unblock the bot in the Telegram app")]
    Blocked,
    #[error("Telegram has no chat with an allowed user; send the bot a message first")]
    NoChat,
    #[error("Telegram has no such topic")]
    NoTopic,
    #[error("Telegram refused a request: {0}")]
    Refused(String),
    #[error("Friday cannot read its copy of the file ({0})")]
    Unreadable(String),
}

/// A message's buttons, in rows.
pub type Keyboard = Vec<Vec<KeyboardButton>>;

#[derive(Serialize)]
pub struct KeyboardButton {
    #[serde(rename = "text")]
    pub label: String,
    /// The text that Telegram sends back when the user presses the button.
    #[serde(rename = "callback_data")]
    pub data: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub style: Option<ButtonStyle>,
}

/// The colour of a button. The names are Telegram's, and they are also stored with each button.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ButtonStyle {
    Success,
    Danger,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum UploadForm {
    Photo,
    #[default]
    Document,
}

/// A file on the disk to send.
pub struct Upload<'a> {
    pub path: &'a Path,
    /// The name that the phone shows.
    pub name: String,
    pub form: UploadForm,
}

/// A chat, and the topic in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChatThread {
    pub chat: i64,
    pub thread: Option<i64>,
}

#[derive(Deserialize)]
pub struct Bot {
    pub username: String,
    #[serde(default)]
    pub has_topics_enabled: bool,
}

impl Bot {
    pub fn describe_topics(&self) -> &'static str {
        if self.has_topics_enabled {
            "Each conversation gets a topic."
        } else {
            "To give each conversation its own topic, open @BotFather in Telegram and press Open App. Choose your bot, \
             then Bot Settings, and turn on Threaded Mode."
        }
    }
}

/// An update that has not been parsed yet. Each update is parsed separately, so that one malformed update does not make
/// the whole batch fail.
pub struct RawUpdate {
    pub id: i64,
    pub json: Box<RawValue>,
}

/// The JSON that every Bot API call returns.
#[derive(Deserialize)]
struct Answer {
    ok: bool,
    result: Option<Box<RawValue>>,
    description: Option<String>,
    error_code: Option<i64>,
    parameters: Option<Advice>,
}

#[derive(Deserialize)]
struct Advice {
    retry_after: Option<u64>,
}

#[derive(Deserialize)]
struct Sent {
    message_id: i64,
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    url: String,
    token: Token,
}

impl Api {
    /// Creates a client. This blocks for a moment, because it reads the system's certificates.
    pub fn new(token: Token, url: &str) -> anyhow::Result<Self> {
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but builds a minute faster"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // Install a crypto provider, because building the HTTP client panics without one. Ignore the error, which only
        // means that a provider is already installed.
        _ = provider.install_default();
        let mut http = Client::builder()
            .connect_timeout(CALL_LIMIT)
            .redirect(reqwest::redirect::Policy::none());
        if url.starts_with("http:") {
            // No certificates are needed for plain HTTP, which a Bot API server on this machine uses.
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            client: http.build().context(
                "Cannot set up a secure connection to Telegram. Check that the system's root certificates are \
                 installed (on Linux, the ca-certificates package)",
            )?,
            url: url.to_owned(),
            token,
        })
    }

    fn address(&self, method: &str) -> String {
        format!("{}/bot{}/{method}", self.url, self.token.secret())
    }

    fn request(&self, method: &str, parameters: &Value) -> RequestBuilder {
        self.client
            .post(self.address(method))
            .header(CONTENT_TYPE, "application/json")
            .body(parameters.to_string())
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, parameters: Value) -> Result<T, ApiError> {
        parse(&self.exchange(CALL_LIMIT, self.request(method, &parameters)).await?)
    }

    /// Sends a request, and returns the `result` field of Telegram's answer.
    async fn exchange(&self, limit: Duration, request: RequestBuilder) -> Result<Box<RawValue>, ApiError> {
        let body = match timeout(limit, async { request.send().await?.bytes().await }).await {
            Ok(Ok(body)) => body,
            Ok(Err(error)) if error.is_decode() => return Err(bad_answer()),
            Ok(Err(error)) => return Err(self.outage(error)),
            Err(_) => return Err(no_answer()),
        };
        let answer: Answer = serde_json::from_slice(&body).map_err(|_| bad_answer())?;
        if answer.ok {
            return answer.result.ok_or_else(bad_answer);
        }
        let why = self.token.redact(&answer.description.ok_or_else(bad_answer)?);
        let retry_after = answer.parameters.and_then(|advice| advice.retry_after);
        Err(match (retry_after, answer.error_code) {
            (Some(seconds), _) => ApiError::TooFast(Duration::from_secs(seconds.min(86_400))),
            (_, Some(401 | 404)) => ApiError::BadToken,
            (_, Some(409)) if why.contains("webhook") => ApiError::Webhook,
            (_, Some(409)) => ApiError::SecondPoller,
            _ if why.contains("chat not found") || why.contains("can't initiate") => ApiError::NoChat,
            _ if why.contains("thread not found") || why.contains("not a forum") => ApiError::NoTopic,
            (_, Some(403)) => ApiError::Blocked,
            (_, Some(400 | 413)) => ApiError::Refused(why),
            _ => ApiError::Outage(why),
        })
    }

    /// Describes a network error by its innermost cause only. The outer causes quote the URL, which contains the token.
    fn outage(&self, error: reqwest::Error) -> ApiError {
        let error = anyhow::Error::from(error.without_url());
        ApiError::Outage(self.token.redact(&error.root_cause().to_string()))
    }

    pub async fn bot(&self) -> Result<Bot, ApiError> {
        parse(
            &self
                .exchange(CALL_LIMIT, self.client.get(self.address("getMe")))
                .await?,
        )
    }

    /// Creates a topic, and returns its thread id.
    pub async fn create_topic(&self, chat: i64, name: &str) -> Result<i64, ApiError> {
        #[derive(Deserialize)]
        struct Created {
            message_thread_id: i64,
        }
        let created: Created = self
            .call("createForumTopic", json!({"chat_id": chat, "name": name}))
            .await?;
        Ok(created.message_thread_id)
    }

    pub async fn rename_topic(&self, chat: i64, thread: i64, name: &str) -> Result<(), ApiError> {
        let parameters = json!({"chat_id": chat, "message_thread_id": thread, "name": name});
        self.call::<IgnoredAny>("editForumTopic", parameters).await.map(drop)
    }

    pub async fn delete_topic(&self, chat: i64, thread: i64) -> Result<(), ApiError> {
        self.call::<IgnoredAny>(
            "deleteForumTopic",
            json!({"chat_id": chat, "message_thread_id": thread}),
        )
        .await
        .map(drop)
    }

    pub async fn check_no_webhook(&self) -> Result<(), ApiError> {
        #[derive(Deserialize)]
        struct Webhook {
            url: String,
        }
        let request = self.client.get(self.address("getWebhookInfo"));
        let webhook: Webhook = parse(&self.exchange(CALL_LIMIT, request).await?)?;
        if webhook.url.is_empty() {
            Ok(())
        } else {
            Err(ApiError::Webhook)
        }
    }

    pub async fn set_menu(&self, commands: impl Iterator<Item = (&str, &str)>) -> Result<(), ApiError> {
        let mut menu = Vec::new();
        for (name, does) in commands {
            // Telegram would refuse the whole menu if one name or description were too long or empty.
            if (1..=32).contains(&name.len()) && (1..=256).contains(&does.len()) {
                menu.push(json!({"command": name, "description": does}));
            }
        }
        self.call::<IgnoredAny>("setMyCommands", json!({"commands": menu}))
            .await
            .map(drop)
    }

    /// Fetches new updates, and waits up to `wait` for one. Passing `offset` also confirms every update before it, so
    /// Telegram does not deliver those again.
    pub async fn updates(&self, offset: Option<i64>, wait: Duration) -> Result<Vec<RawUpdate>, ApiError> {
        #[derive(Deserialize)]
        struct Numbered {
            update_id: i64,
        }
        let parameters = json!({
            "allowed_updates": ["message", "callback_query"],
            "offset": offset.unwrap_or(0),
            "timeout": wait.as_secs(),
        });
        let request = self.request("getUpdates", &parameters);
        let batch: Vec<Box<RawValue>> = parse(&self.exchange(wait + CALL_LIMIT, request).await?)?;
        let mut updates = Vec::new();
        for json in batch {
            match parse(&json) {
                Ok(Numbered { update_id }) => updates.push(RawUpdate { id: update_id, json }),
                Err(_) => tracing::warn!("Skipped a Telegram update that has no id."),
            }
        }
        Ok(updates)
    }

    /// Sends a message, and returns Telegram's id for it.
    pub async fn send(
        &self,
        place: ChatThread,
        html: &str,
        keyboard: Keyboard,
        is_loud: bool,
    ) -> Result<i64, ApiError> {
        let mut parameters = in_thread(text_parameters(place.chat, html), place.thread);
        parameters["disable_notification"] = (!is_loud).into();
        if !keyboard.is_empty() {
            parameters["reply_markup"] = markup(keyboard);
        }
        Ok(self.call::<Sent>("sendMessage", parameters).await?.message_id)
    }

    pub async fn edit(&self, chat: i64, message: i64, html: &str, keyboard: Keyboard) -> Result<i64, ApiError> {
        let mut parameters = text_parameters(chat, html);
        parameters["message_id"] = message.into();
        parameters["reply_markup"] = markup(keyboard);
        match self.call::<IgnoredAny>("editMessageText", parameters).await {
            Err(ApiError::Refused(why)) if why.contains("not modified") => Ok(message),
            edited => edited.map(|_| message),
        }
    }

    /// Deletes a message. Succeeds if the user has already deleted it. Telegram refuses to delete a message that is
    /// more than 48 hours old.
    pub async fn delete(&self, chat: i64, message: i64) -> Result<(), ApiError> {
        let parameters = json!({"chat_id": chat, "message_id": message});
        match self.call::<IgnoredAny>("deleteMessage", parameters).await {
            Err(ApiError::Refused(why)) if why.contains("not found") => Ok(()),
            deleted => deleted.map(drop),
        }
    }

    pub async fn send_file(
        &self,
        place: ChatThread,
        name: &str,
        content: &str,
        caption: &str,
    ) -> Result<i64, ApiError> {
        let file = Part::text(content.to_owned()).file_name(name.to_owned());
        let form = caption_form(place, caption, false).part("document", file);
        self.send_form("sendDocument", form, TRANSFER_LIMIT).await
    }

    /// Sends a file from the disk. The file is read in small pieces, so its size does not affect Friday's memory.
    pub async fn upload(
        &self,
        place: ChatThread,
        upload: Upload<'_>,
        caption: &str,
        is_loud: bool,
    ) -> Result<i64, ApiError> {
        let unreadable = |error: std::io::Error| ApiError::Unreadable(error.to_string());
        let file = tokio::fs::File::open(upload.path).await.map_err(unreadable)?;
        let bytes = file.metadata().await.map_err(unreadable)?.len();
        let (method, field) = match upload.form {
            UploadForm::Photo => ("sendPhoto", "photo"),
            UploadForm::Document => ("sendDocument", "document"),
        };
        let file = Part::stream_with_length(file, bytes).file_name(upload.name);
        let form = caption_form(place, caption, is_loud).part(field, file);
        self.send_form(
            method,
            form,
            TRANSFER_LIMIT.max(Duration::from_secs(bytes / SLOWEST_UPLOAD)),
        )
        .await
    }

    async fn send_form(&self, method: &str, form: Form, limit: Duration) -> Result<i64, ApiError> {
        let request = self.client.post(self.address(method)).multipart(form);
        let sent: Sent = parse(&self.exchange(limit, request).await?)?;
        Ok(sent.message_id)
    }

    pub async fn show_typing(&self, place: ChatThread) {
        let parameters = in_thread(json!({"chat_id": place.chat, "action": "typing"}), place.thread);
        if let Err(error) = self.call::<IgnoredAny>("sendChatAction", parameters).await {
            tracing::debug!("Could not show that Friday is typing: {error}");
        }
    }

    /// Stops the spinner of a pressed button, and shows `text` to the user. The spinner would stop by itself, so a
    /// failure is only logged.
    pub async fn acknowledge(&self, press: &str, text: &str) {
        let parameters = json!({"callback_query_id": press, "text": excerpt(text, 190)});
        if let Err(error) = self.call::<IgnoredAny>("answerCallbackQuery", parameters).await {
            tracing::debug!("Could not acknowledge a button press: {error}");
        }
    }

    pub async fn download(&self, file: &str) -> Result<Vec<u8>, ApiError> {
        #[derive(Deserialize)]
        struct File {
            file_path: Option<String>,
        }
        let too_big = || ApiError::Refused("the file is over the limit of 20 MB".to_owned());
        let file: File = self.call("getFile", json!({"file_id": file})).await?;
        let path = file.file_path.ok_or_else(too_big)?;
        let address = format!("{}/file/bot{}/{path}", self.url, self.token.secret());
        let transfer = async {
            let request = self.client.get(address);
            let mut response = request.send().await.map_err(|error| self.outage(error))?;
            if !response.status().is_success() {
                return Err(ApiError::Outage(format!(
                    "the download failed with HTTP status {}",
                    response.status()
                )));
            }
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|error| self.outage(error))? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > DOWNLOAD_LIMIT {
                    return Err(too_big());
                }
            }
            Ok(bytes)
        };
        timeout(TRANSFER_LIMIT, transfer)
            .await
            .unwrap_or_else(|_| Err(no_answer()))
    }
}

fn parse<T: DeserializeOwned>(json: &RawValue) -> Result<T, ApiError> {
    serde_json::from_str(json.get()).map_err(|_| bad_answer())
}

fn bad_answer() -> ApiError {
    ApiError::Outage("Telegram's answer could not be read".to_owned())
}

fn no_answer() -> ApiError {
    ApiError::Outage("no answer".to_owned())
}

/// Returns the parameters of a text message. Link previews are off, because Telegram would otherwise fetch any URL that
/// an agent wrote.
fn text_parameters(chat: i64, html: &str) -> Value {
    json!({"chat_id": chat, "text": html, "parse_mode": "HTML", "link_preview_options": {"is_disabled": true}})
}

/// Returns the fields of a message with a file, apart from the file itself.
fn caption_form(place: ChatThread, caption: &str, is_loud: bool) -> Form {
    let form = Form::new()
        .text("chat_id", place.chat.to_string())
        .text("caption", caption.to_owned())
        .text("parse_mode", "HTML")
        .text("disable_notification", (!is_loud).to_string());
    match place.thread {
        Some(thread) => form.text("message_thread_id", thread.to_string()),
        None => form,
    }
}

fn in_thread(mut parameters: Value, thread: Option<i64>) -> Value {
    if let Some(thread) = thread {
        parameters["message_thread_id"] = thread.into();
    }
    parameters
}

fn markup(keyboard: Keyboard) -> Value {
    json!({"inline_keyboard": keyboard})
}
