//! One page that needs no other file.

use html_escape::encode_quoted_attribute as escaped;

use super::Counts;
use crate::host::clock;
use crate::policy::audience::Day;

const CHART: (f64, f64) = (900.0, 160.0);

/// `body` is HTML. A page without a `script` forbids all scripts.
pub fn whole(title: &str, sentences: &[String], body: &str, script: Option<&str>) -> String {
    format!(
        include_str!("page.html"),
        title = title,
        scripts = if script.is_some() { "; script-src 'unsafe-inline'" } else { "" },
        style = include_str!("page.css"),
        summary =
            sentences.iter().map(|sentence| format!("<p>{}</p>\n", escaped(sentence))).collect::<String>(),
        body =
            script.map_or_else(|| body.to_owned(), |script| format!("{body}<script>\n{script}</script>\n")),
    )
}

/// A section with a stacked bar for each of `days`, which are dates in order.
pub fn chart(days: Vec<(&str, Counts)>) -> String {
    let (Some((first, _)), Some((last, _))) = (days.first(), days.last()) else { return String::new() };
    let number = |day: &str| (day.parse().map_or(0, Day::start) / clock::DAY) as f64;
    let ((width, height), start) = (CHART, number(first));
    let step = width / (number(last) - start + 1.0);
    let highest = days.iter().map(|(_, counts)| counts.total()).max().unwrap_or(0).max(1);
    let bars = days.iter().map(|(day, counts)| {
        let (bar, mut top) = ((step * 0.8).clamp(1.0, 48.0), height);
        let x = (number(day) - start + 0.5) * step - bar / 2.0;
        let parts = counts.each().map(|(verdict, count)| {
            let part = height * count as f64 / highest as f64;
            top -= part;
            format!(
                r#"<rect class="{verdict}" x="{x:.1}" y="{top:.1}" width="{bar:.1}" height="{part:.1}"/>"#
            )
        });
        let title = counts.each().map(|(verdict, count)| format!("{count} {verdict}")).join(", ");
        format!("<g><title>{day}: {title}</title>{}</g>", parts.concat())
    });
    format!(
        r#"<h2>Findings by day: <span class="deny">deny</span>, <span class="ask">ask</span>, <span class="warn">warn</span></h2>
<p class="note">The highest bar is {highest}.</p>
<svg viewBox="0 0 {width} {height}" role="img" aria-label="Findings by day">{}</svg>
<p class="axis"><span>{first}</span><span>{last}</span></p>
"#,
        bars.collect::<String>()
    )
}
