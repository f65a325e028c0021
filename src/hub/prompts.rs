//! Taking prompts, and `/queue`.

use crate::model::Meaning;
use crate::model::Origin;
use crate::model::ProjectId;
use crate::model::Prompt;
use crate::model::PromptId;
use crate::model::QuestionId;
use crate::model::Response;
use crate::util::text::excerpt;
use crate::util::text::pluralize;
use anyhow::Context;
use anyhow::Error;
use anyhow::Result;
use anyhow::bail;
use anyhow::ensure;

use super::Core;
use super::clients::Asker;
use crate::protocol;
use crate::protocol::Outcome;
use crate::protocol::QUEUE_LIMIT;
use crate::protocol::Reply;
use crate::store::Write;

impl Core {
    pub(super) fn prompt(&mut self, asker: &Asker, project: &ProjectId, id: PromptId, text: String) -> Result<Reply> {
        let accepted = Ok(Outcome::Accepted(id).into());
        if self.store.read(|db| db.has_prompt(id))? {
            return accepted;
        }
        ensure!(!text.trim().is_empty(), "The prompt is empty.");
        if let Some(refusal) = protocol::oversized(&text) {
            bail!(refusal);
        }
        if let Some(gone) = self.check_vanished(project) {
            let mut draft = self.store.read(|db| db.draft(project))?;
            // A terminal's stored draft is an earlier state of this very prompt.
            if draft.is_empty() || asker.hello.origin == Origin::Terminal {
                draft = text;
            } else {
                draft = format!("{draft}\n{text}");
            }
            self.store.commit([Write::Draft(project.clone(), draft)])?;
            bail!("{gone} The prompt was not sent; it is kept as that project's draft.");
        }
        let open = self.tab(project)?;
        ensure!(
            open.conversation.queue().len() < QUEUE_LIMIT,
            "The queue is full ({QUEUE_LIMIT} prompts). Wait, or use /queue drop."
        );

        let prompt = Prompt { id, text, origin: asker.hello.origin, held: false };
        let mut writes = vec![Write::Enqueue(project.clone(), open.conversation.id, prompt.clone())];
        if prompt.origin == Origin::Terminal {
            writes.push(Write::Draft(project.clone(), String::new()));
        }
        self.mark_used(&open.project.clone());
        self.store.commit(writes)?;
        self.tab_mut(project)?.conversation.enqueue(prompt);
        self.start_agent(project, &asker.hello)?;
        accepted
    }

    pub(super) fn answer(
        &mut self,
        asker: &Asker,
        project: &ProjectId,
        question: QuestionId,
        response: &Response,
    ) -> Result<()> {
        if let Response::Text { id, text } = response
            && self
                .tab(project)?
                .conversation
                .question(question)
                .is_some_and(|it| it.interpret(text) == Meaning::Refusal)
        {
            self.prompt(asker, project, *id, text.clone())?;
        }
        self.tab_mut(project)?.conversation.answer(question, response).map_err(Error::msg)
    }

    pub(super) fn queue(&mut self, asker: &Asker, project: &ProjectId, argument: &str) -> Result<Reply> {
        let conversation = &mut self.tab_mut(project)?.conversation;
        let prompts = pluralize(conversation.queue().len(), "prompt");
        let argument = argument.to_lowercase();
        let text = match argument.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["run" | "drop"] if conversation.queue().is_empty() => "The queue is empty.".to_owned(),
            [] => {
                let line = |(number, prompt): (usize, &Prompt)| {
                    format!("\n{number}. {}{}", excerpt(&prompt.text, 200), if prompt.held { " (held)" } else { "" })
                };
                format!("Queued:{}", (1..).zip(conversation.queue()).map(line).collect::<String>())
            }
            ["run"] => {
                conversation.release_queue();
                self.start_agent(project, &asker.hello)?;
                format!("Running {prompts}.")
            }
            ["drop"] => {
                conversation.drop_queue();
                format!("Dropped {prompts}.")
            }
            ["drop", number] => {
                let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                let dropped = index.and_then(|index| conversation.unqueue(index));
                let dropped =
                    dropped.with_context(|| format!("There is no queued prompt {number}. /queue lists them."))?;
                format!("Dropped: {}", excerpt(&dropped.text, 200))
            }
            _ => bail!("Usage: /queue [run|drop [N]]"),
        };
        Ok(Reply::done(text))
    }

    /// Moves the newest queued prompt back to the draft.
    pub(super) fn unqueue(&mut self, project: &ProjectId) -> Result<Reply> {
        let conversation = &mut self.tab_mut(project)?.conversation;
        let newest = conversation.queue().len().checked_sub(1).and_then(|index| conversation.unqueue(index));
        let text = newest.context("That prompt has started already.")?.text;
        self.store.defer([Write::Draft(project.clone(), text.clone())]);
        Ok(Outcome::Unqueued(text).into())
    }
}
