use super::markdown::from_markdown;
use super::split::split;
use super::text::Text;

#[test]
fn paths_are_code_and_commands_are_not() {
    let html = |text| split(Text::default().words(text, &["/my code/a"])).concat();
    assert_eq!(
        html("Switched to /my code/a. Use /mode."),
        "Switched to <code>/my code/a</code>. Use /mode."
    );
    assert_eq!(
        html("\"/x <y>\" does not exist"),
        "&quot;<code>/x &lt;y&gt;</code>&quot; does not exist"
    );
    assert_eq!(html("(resumed in /a/b)"), "(resumed in <code>/a/b</code>)");
}

#[test]
fn markdown_becomes_what_telegram_can_show() {
    let html = |source| split(&from_markdown(source)).concat();
    assert_eq!(
        html("# A\n**b** `c` <br>"),
        "<b>A</b>\n\n<b>b</b> <code>c</code> &lt;br&gt;"
    );
    assert_eq!(html("count(*), sum(*)"), "count(*), sum(*)");
    assert_eq!(html("~~旧的。~~新的"), "<s>旧的。</s>新的");
    assert_eq!(html("1. a\n   - b\n2. c"), "1. a\n   • b\n2. c");
    assert_eq!(
        html("```rust\nlet x;"),
        "<pre><code class=\"language-rust\">let x;</code></pre>"
    );
    assert_eq!(
        html("[a](https://x.org/?a&b) [f](src/f.rs)"),
        "<a href=\"https://x.org/?a&amp;b\">a</a> f (<code>src/f.rs</code>)"
    );
    assert_eq!(html("|k|v|\n|-|-|\n|1|2|"), "• <b>k: </b>1\n   <b>v: </b>2");
    assert_eq!(html("> a\n>> b"), "<blockquote>a\n\nb</blockquote>");
}
