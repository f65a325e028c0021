//! Tool calls, which agents announce early and patch as they learn more.

use super::Conversation;
use super::Effect;
use crate::model::Entry;
use crate::model::EntryKind;
use crate::model::Progress;
use crate::model::ToolCall;
use crate::model::ToolPatch;
use crate::util::text::head_and_tail;

const OUTPUT_LIMIT: usize = 1 << 20;

impl Conversation {
    /// Returns the call's title and all that is known of it, uncut, while it is still open.
    pub(super) fn patch_tool(&mut self, patch: ToolPatch) -> Option<(&str, &ToolCall)> {
        let is_new = !self.tools.contains_key(&patch.id);
        if is_new {
            // Without a title this is a late word on a call of an earlier turn.
            patch.title.as_ref()?;
            self.seal();
            self.last += 1;
        }
        let blank = Entry { seq: self.last, kind: EntryKind::Tool(ToolCall::default()), text: String::new() };
        let Entry { seq, kind: EntryKind::Tool(tool), text: title } = self.tools.entry(patch.id).or_insert(blank)
        else {
            return None;
        };
        let changed = [
            replace(title, patch.title),
            replace(&mut tool.verb, patch.verb.map(str::to_owned)),
            replace(&mut tool.progress, patch.progress),
            replace(&mut tool.input, patch.input),
            replace(&mut tool.output, patch.output),
        ];
        if !tool.progress.is_open() {
            *tool = within_limit(tool);
        }
        if is_new || changed.contains(&true) {
            let text = head_and_tail(title, OUTPUT_LIMIT).into_owned();
            self.effects.push(Effect::Put(Entry { seq: *seq, kind: EntryKind::Tool(within_limit(tool)), text }));
        }
        Some((title, tool))
    }

    pub(super) fn fail_open_tools(&mut self) {
        let is_open = |entry: &Entry| matches!(&entry.kind, EntryKind::Tool(tool) if tool.progress.is_open());
        let open: Vec<_> = self.tools.iter().filter(|(_, entry)| is_open(entry)).map(|(id, _)| id.clone()).collect();
        for id in open {
            self.patch_tool(ToolPatch { id, progress: Some(Progress::Failed), ..ToolPatch::default() });
        }
    }
}

fn replace<T: PartialEq>(field: &mut T, new: Option<T>) -> bool {
    new.filter(|new| new != field).map(|new| *field = new).is_some()
}

fn within_limit(tool: &ToolCall) -> ToolCall {
    /// Leaves room for the mark of a cut, so that cutting again changes nothing.
    const MARK: usize = 64;
    let mut tool = tool.clone();
    if tool.input.len() > OUTPUT_LIMIT {
        tool.input = head_and_tail(&tool.input, OUTPUT_LIMIT - MARK).into_owned();
    }
    if tool.bytes() - tool.input.len() > OUTPUT_LIMIT {
        let share = (OUTPUT_LIMIT / tool.output.len()).saturating_sub(MARK);
        for output in &mut tool.output {
            output.text = head_and_tail(&output.text, share).into_owned();
        }
    }
    tool
}
