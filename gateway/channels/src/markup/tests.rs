use proptest::{prelude::*, test_runner::RngSeed};

use super::Dialect::{SlackMrkdwn, TelegramHtml};

const REPORT: &str = "# Done **now**\n\nA `Vec<T>` & *a_b*, Vec<T>, ~~no~~ [map](https://e.test/?a&b)\n\n\
                      3. one\n   - two\n\n> said\n> so\n\n```rust\nif a < b {}\n```";

#[test]
fn markdown_becomes_telegrams_html() {
    assert_eq!(
        TelegramHtml.render(REPORT).unwrap(),
        "<b>Done now</b>\n\nA <code>Vec&lt;T&gt;</code> &amp; <i>a_b</i>, Vec&lt;T&gt;, <s>no</s> \
         <a href=\"https://e.test/?a&amp;b\">map</a>\n\n3. one\n  • two\n\n\
         <blockquote>said\nso</blockquote>\n\n\
         <pre><code class=\"language-rust\">if a &lt; b {}</code></pre>"
    );
}

#[test]
fn markdown_becomes_slacks_mrkdwn() {
    assert_eq!(
        SlackMrkdwn.render(REPORT).unwrap(),
        "*Done now*\n\nA `Vec&lt;T&gt;` &amp; _a_b_, Vec&lt;T&gt;, ~no~ \
         <https://e.test/?a&amp;b|map>\n\n3. one\n  • two\n\n&gt; said\n&gt; so\n\n\
         ```\nif a &lt; b {}\n```"
    );
}

#[test]
fn nobody_is_pinged() {
    let text = "@king &#64;karou a@b.c `@code` [x](tg://user?id=1)";
    assert_eq!(
        TelegramHtml.render(text).unwrap(),
        "@\u{2060}king @\u{2060}karou a@b.c <code>@code</code> tg://user?id=1 (x)"
    );
    assert_eq!(TelegramHtml.plain("殿@king"), "殿@\u{2060}king");
    assert_eq!(
        SlackMrkdwn.render("hi <!channel> <@U1> [x](!here)").unwrap(),
        "hi &lt;!channel&gt; &lt;@U1&gt; !here (x)"
    );
}

#[test]
fn text_that_markup_would_swallow_is_left_to_plain_text() {
    assert_eq!(TelegramHtml.render("See.\n\n[error]: E0308"), None);
    assert_eq!(SlackMrkdwn.render("#"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn every_tag_is_ours_and_is_closed(
        text in r#"([ab@<>&*_`~\[\]()!#"\n -]|\*\*|```|\n> |\n- |<b>|<!here>|\]\(http://a\)){0,40}"#,
    ) {
        let html = TelegramHtml.render(&text).unwrap_or_default();
        let mut open = Vec::new();
        for tag in html.split('<').skip(1).map(|rest| rest.split([' ', '>']).next().unwrap()) {
            match tag.strip_prefix('/') {
                Some(name) => prop_assert_eq!(open.pop(), Some(name)),
                None => open.push(tag),
            }
        }
        prop_assert!(open.is_empty());
        let mrkdwn = SlackMrkdwn.render(&text).unwrap_or_default();
        prop_assert!(mrkdwn.split('<').skip(1).all(|rest| rest.starts_with("http://")));
    }
}
