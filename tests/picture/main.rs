//! Draws `assets/friday.svg`: the real program's screen, with the tests' scripted agent behind it.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::fmt::Write;

use support::*;

const SIZE: (u16, u16) = (96, 32);
const CELL: (f32, f32) = (8.4, 18.0);
const PAPER: &str = "#1b1d24";
const INK: &str = "#d8dae2";
const PALETTE: [&str; 8] = [
    PAPER, "#ef7d85", "#9ccc7c", "#e5c07b", "#70b0f0", "#c990e0", "#62c2cc", INK,
];

const ANSWER: &str = "The bubbles drift because `step` adds **whole frames**, whatever time has passed:\n\n\
    ```rust\nfn step(bubble: &mut Bubble, elapsed: Duration) {\n    bubble.y -= bubble.lift * elapsed.as_secs_f32(); // not per frame\n}\n```\n\n\
    | Display | Before | After |\n|---|--:|--:|\n| 60 Hz | 40 px/s | 40 px/s |\n| 144 Hz | 96 px/s | 40 px/s |";

fn main() {
    let mut sandbox = Sandbox::new();
    sandbox.set("COLORTERM", "truecolor");
    sandbox.configure("theme = 'dark'");
    sandbox.write("agent/answer", ANSWER);
    sandbox.write("agent/scene", "spend 1 && recite answer && edit src/world.rs");
    sandbox.write(
        "repos/floaty.dev/src/world.rs",
        "for bubble in &mut self.bubbles {\n    step(bubble, old_elapsed);\n}\n",
    );
    sandbox.commit_all(FLOATY);
    let terminal = Terminal::open(&sandbox, &sandbox.program, FLASHCARDS, &[], SIZE);
    terminal
        .wait("Alive!")
        .enter("wait gate")
        .wait("waiting at")
        .enter("/project flags")
        .wait("Rules of flags")
        .enter("wait done");
    terminal
        .wait("waiting at")
        .enter("/project floaty")
        .wait("Rules of floaty");
    sandbox.open_gate("done");
    terminal
        .enter("Why do the bubbles rise faster on my new monitor?")
        .wait("Enter answers");
    terminal.wait_that("colours", |it| it.cell("fn step").fgcolor() != vt100::Color::Default);
    let picture = svg(terminal.output().screen()).replace(sandbox.home.to_str().unwrap(), "/home/you");
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/friday.svg"), picture).unwrap();
}

fn svg(screen: &vt100::Screen) -> String {
    let width = f32::from(SIZE.0 + 2) * CELL.0;
    let height = f32::from(SIZE.1 + 1) * CELL.1;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' xml:space='preserve' font-size='14' \
         font-family='DejaVu Sans Mono, Menlo, Consolas, monospace'>\n<rect width='100%' height='100%' rx='8' fill='{PAPER}'/>\n"
    );
    for row in 0..SIZE.1 {
        let cells: Vec<_> = (0..SIZE.0)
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
