// An opencode plugin that makes opencode ask before it edits a file or runs a command.
//
// In opencode the last rule that matches wins, and settings from the environment come after the user's own. Only a
// plugin can see the user's rules, and so add defaults that those rules override.

type Action = "allow" | "ask" | "deny";
type Patterns = Record<string, Action>;
type Rules = Record<string, Action | Patterns>;
type Agent = { mode?: "primary" | "subagent" | "all"; permission?: Rules };
type Config = { permission?: Rules; agent?: Record<string, Agent> };

// A subagent's question never reaches an ACP client, so subagents are denied the tools that would need approval.
const ASKING: Patterns = { edit: "ask", bash: "ask" };
const READING: Patterns = { edit: "deny", bash: "deny" };
// `plan` and `explore` forbid edits already.
const BUILT_IN: Record<string, Patterns> = {
  build: ASKING,
  plan: { bash: "ask" },
  general: READING,
  explore: { bash: "deny" },
};

/** Returns a wildcard name for a tool, so that a default rule does not replace the user's rule of the same name. */
function alias(tool: string): string {
  return `${tool.slice(0, -1)}?`;
}

function matches(wildcard: string, tool: string): boolean {
  const pattern = wildcard.replace(/[^\w*?]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
  return new RegExp(`^${pattern}$`).test(tool);
}

/** Returns `defaults`, followed by the user's shared rules for `tool`, which therefore override them. */
function beneath(shared: Rules, tool: string, defaults: Patterns): Patterns {
  const patterns = { ...defaults };
  for (const [name, rule] of Object.entries(shared)) {
    if (!matches(name, tool)) continue;
    for (const [pattern, action] of Object.entries(typeof rule === "string" ? { "*": rule } : rule)) {
      delete patterns[pattern];
      patterns[pattern] = action;
    }
  }
  return patterns;
}

async function addDefaults(config: Config): Promise<void> {
  const shared = (config.permission ??= {});
  // Friday sets these so that opencode still asks when this plugin does not load.
  for (const tool of Object.keys(ASKING)) delete shared[alias(tool)];

  const agents = (config.agent ??= {});
  // An agent that can be both a primary agent and a subagent gets the rules that ask. It therefore must not be called
  // as a subagent.
  const notCallable: Patterns = {};
  for (const [name, agent] of Object.entries(agents)) {
    if (!(name in BUILT_IN) && (agent.mode ?? "all") === "all") notCallable[name] = "deny";
  }
  for (const name of new Set([...Object.keys(BUILT_IN), ...Object.keys(agents)])) {
    const agent = (agents[name] ??= {});
    const defaults: Rules = {};
    for (const [tool, action] of Object.entries(BUILT_IN[name] ?? (agent.mode === "subagent" ? READING : ASKING))) {
      defaults[alias(tool)] = beneath(shared, tool, { "*": action });
    }
    defaults[alias("task")] = beneath(shared, "task", notCallable);
    agent.permission = { ...defaults, ...agent.permission };
  }
  keepReadingBans(shared, agents["friday-reviewer"]?.permission);
}

/** Adds the user's bans on reading to a reviewer's rules, which would otherwise override them. */
function keepReadingBans(shared: Rules, reviewer?: Rules): void {
  if (!reviewer) return;
  for (const tool of ["read", "grep", "glob", "list"]) {
    const bans = Object.entries(beneath(shared, tool, {})).filter(([, action]) => action === "deny");
    const own = reviewer[tool];
    reviewer[tool] = { ...(typeof own === "string" ? { "*": own } : own), ...Object.fromEntries(bans) };
  }
}

export async function AskFirst(): Promise<{ config: typeof addDefaults }> {
  return { config: addDefaults };
}
