//! Draws the pictures in `assets/`. Each is the real program's screen, with the tests' scripted agent behind it.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::fmt::Write;

use serde_json::json;
use support::*;

const COLUMNS: u16 = 100;
const CELL: (f32, f32) = (8.4, 18.0);
const PAPER: &str = "#1b1d24";
const INK: &str = "#d8dae2";
const PALETTE: [&str; 8] = [
    PAPER, "#ef7d85", "#9ccc7c", "#e5c07b", "#70b0f0", "#c990e0", "#62c2cc", INK,
];

const SHOP: &str = "repos/shop";
const BASKET: &str = r#"from decimal import Decimal

CENT = Decimal("0.01")


def line_price(item):
    return (item.price * item.count).quantize(CENT)


def total(items, discount=0):
    """Returns the price of the basket after the discount."""
    prices = [line_price(item) for item in items]
    return sum((p * (1 - discount)).quantize(CENT) for p in prices)
"#;
const BASKET_TEST: &str = "from basket import total\n\n\ndef test_empty():\n    assert total([]) == 0\n";
const QUESTION: &str = "Why is the total sometimes a few cents too high?";
const ANSWER: &str = "`total` rounds **each line** after the discount, so the errors add up. It should round once.\n\n\
    | Basket | Today | Correct |\n|---|--:|--:|\n| 3 lines of 0.95, 10% off | 2.58 | 2.56 |";

fn main() {
    let sandbox = projects();
    let terminal = Terminal::open(&sandbox, &sandbox.program, FLASHCARDS, &[], (COLUMNS, 30));
    terminal
        .wait("Alive!")
        .enter("Find out why the sync test is slow")
        .wait("cargo test sync")
        .enter("/project shop")
        .wait_answer("I have read");
    terminal
        .enter("/task Accept long passwords")
        .wait("Run it unattended")
        .agree()
        .wait("May tasks edit their worktree")
        .agree()
        .wait("new branch accept-long-passwords");
    wait_until("the task's check", || {
        sandbox.send(SHOP, "/overview").contains("check passed")
    });

    terminal.enter(QUESTION).wait("Enter answers");
    terminal.wait_that("a selected option", |it| it.cell("1. Yes").inverse());
    save(&sandbox, &terminal, "friday");
    terminal.keys(ENTER).wait("Edit test_basket.py").wait("Enter answers");
    terminal.enter("2").wait_answer("rounded only once");

    terminal.resize(120, 24).enter("/diff").wait("c comment");
    terminal.keys("jc").keys("Round half up, as the invoices do.");
    terminal.wait("as the invoices do.").keys(ENTER).wait("1 comment");
    terminal.wait_that("colours", |it| it.cell("def total").fgcolor() != vt100::Color::Default);
    save(&sandbox, &terminal, "review");
    terminal.keys("q").wait_gone("c comment");

    terminal
        .enter("/project floaty")
        .wait_in(FLOATY)
        .wait_answer("I have read");
    terminal.enter("Publish the new landing page").wait("Enter answers");
    terminal.resize(COLUMNS, 24).keys(ctrl('l'));
    terminal.wait("Needs you").wait("check passed");
    save(&sandbox, &terminal, "overview");
    terminal
        .keys(ctrl('l'))
        .wait_gone("Needs you")
        .keys(alt('2'))
        .wait_in(SHOP);

    terminal.resize(COLUMNS, 18).keys(ctrl('p')).keys("fl");
    terminal.wait("❯ fl").wait("flags-demo").wait("CLAUDE.md");
    save(&sandbox, &terminal, "picker");
}

/// Creates the projects, and tells the scripted agent what to do for each prompt.
fn projects() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("COLORTERM", "truecolor");
    sandbox.set("AGENT_MODES", "default,acceptEdits,plan");
    sandbox.configure("theme = 'dark'");
    sandbox.remove(START);
    sandbox.wrap_program("pytest", "echo '2 passed'");
    sandbox.write("repos/shop/basket.py", BASKET);
    sandbox.write("repos/shop/test_basket.py", BASKET_TEST);
    sandbox.write("repos/shop/login.py", "MAX_PASSWORD = 16\n");
    sandbox.write("repos/shop/.friday.toml", "check = 'pytest'\n");
    for (project, instructions) in [
        (SHOP, "# Shop\n\nA small web shop.\nRun pytest before you commit.\n"),
        (
            FLOATY,
            "# floaty.dev\n\nA website with rising bubbles.\nKeep each page under 50 kB.\n",
        ),
        (
            FLASHCARDS,
            "# Flashcards\n\nAn app for learning words.\nRun cargo test before you commit.\n",
        ),
        (
            FLAGS,
            "# Flags\n\nA demo of feature flags.\nEvery flag is off by default.\n",
        ),
    ] {
        sandbox.write(&format!("{project}/CLAUDE.md"), instructions);
        sandbox.commit_all(project);
    }
    let plays = json!({
        PRIMING: [{"say": "I have read the instructions."}],
        "Find out why the sync test is slow": [{"read": "src/sync.rs"}, {"busy": "cargo test sync"}],
        "Publish the new landing page": [{"ask": "npm run deploy"}],
        "Accept long passwords": [
            {"edit": {"file": "login.py", "old": "16", "new": "256"}},
            {"say": "A password may now have 256 characters."},
        ],
        QUESTION: [
            {"read": "basket.py"},
            {"say": ANSWER},
            {"edit": {
                "file": "basket.py",
                "old": "sum((p * (1 - discount)).quantize(CENT) for p in prices)",
                "new": "(sum(prices, Decimal()) * (1 - discount)).quantize(CENT)",
            }},
            {"edit": {
                "file": "test_basket.py",
                "old": "== 0\n",
                "new": "== 0\n\n\ndef test_empty_with_discount():\n    assert total([], 1) == 0\n",
            }},
            {"say": "The total is now rounded only once."},
        ],
    });
    sandbox.write("agent/plays.json", plays.to_string());
    sandbox
}

fn save(sandbox: &Sandbox, terminal: &Terminal, name: &str) {
    let picture = svg(terminal.output().screen()).replace(sandbox.home.to_str().unwrap(), "/home/you");
    std::fs::write(format!("{}/assets/{name}.svg", env!("CARGO_MANIFEST_DIR")), picture).unwrap();
}

fn svg(screen: &vt100::Screen) -> String {
    let (rows, columns) = screen.size();
    let width = f32::from(columns + 2) * CELL.0;
    let height = f32::from(rows + 1) * CELL.1;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' xml:space='preserve' font-size='14' \
         font-family='DejaVu Sans Mono, Menlo, Consolas, monospace'>\n<rect width='100%' height='100%' rx='8' fill='{PAPER}'/>\n"
    );
    for row in 0..rows {
        let cells: Vec<_> = (0..columns)
            .map(|column| (column, screen.cell(row, column).unwrap()))
            .collect();
        let look = |cell: &vt100::Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.dim(), cell.inverse());
        for run in cells.chunk_by(|(_, a), (_, b)| look(a) == look(b)) {
            let (column, cell) = run[0];
            let text: String = run
                .iter()
                .map(|(_, cell)| if cell.has_contents() { cell.contents() } else { " " })
                .collect();
            let x = f32::from(column + 1) * CELL.0;
            let y = (f32::from(row) + 0.5) * CELL.1;
            let mut colour = if let vt100::Color::Idx(index) = cell.fgcolor() {
                PALETTE[usize::from(index % 8)]
            } else {
                INK
            };
            let background = match cell.bgcolor() {
                _ if cell.inverse() => Some(std::mem::replace(&mut colour, PAPER).to_owned()),
                vt100::Color::Rgb(red, green, blue) => Some(format!("#{red:02x}{green:02x}{blue:02x}")),
                _ => None,
            };
            if let Some(fill) = background {
                let (width, height) = (run.len() as f32 * CELL.0, CELL.1);
                writeln!(
                    svg,
                    "<rect x='{x:.1}' y='{y}' width='{width:.1}' height='{height}' fill='{fill}'/>"
                )
                .unwrap();
            }
            let text = text.trim_end().replace('&', "&amp;").replace('<', "&lt;");
            let style = [(cell.bold(), " font-weight='bold'"), (cell.dim(), " opacity='.6'")]
                .map(|(is_on, style)| if is_on { style } else { "" });
            if !text.is_empty() {
                writeln!(
                    svg,
                    "<text x='{x:.1}' y='{}' fill='{colour}'{}>{text}</text>",
                    y + 14.0,
                    style.concat()
                )
                .unwrap();
            }
        }
    }
    svg + "</svg>\n"
}
