//! The rows of the Markdown table.

/// What a figure is set against, by name. It has no figure when its program is missing.
pub type Against<'a> = (&'a str, Option<f64>);

pub fn heading() {
    println!("| Work | Friday | Against | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |");
}

/// A row whose target is `factor` times another figure.
pub fn compare(work: &str, unit: &str, friday: f64, against: Against, factor: f64) {
    let met = against.1.map_or("unknown", |other| verdict(friday <= other * factor));
    println!(
        "| {work} | {} | {factor}× | {met} |",
        side_by_side(unit, friday, against)
    );
}

/// A row with another figure, and no target.
pub fn beside(work: &str, unit: &str, friday: f64, against: Against) {
    println!("| {work} | {} | | |", side_by_side(unit, friday, against));
}

/// A row whose target is fixed.
pub fn bound(work: &str, unit: &str, friday: f64, limit: f64) {
    println!(
        "| {work} | {friday:.1} {unit} | | | {limit} {unit} | {} |",
        verdict(friday <= limit)
    );
}

pub fn report(work: &str, unit: &str, friday: f64) {
    println!("| {work} | {friday:.1} {unit} | | | | |");
}

pub fn missing(work: &str, program: &str) {
    println!("| {work} | `{program}` is missing | | | | unknown |");
}

fn side_by_side(unit: &str, friday: f64, (name, other): Against) -> String {
    match other {
        Some(other) => format!(
            "{friday:.1} {unit} | {name}: {other:.1} {unit} | {:.2}×",
            friday / other
        ),
        None => format!("{friday:.1} {unit} | {name}: missing |"),
    }
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}
