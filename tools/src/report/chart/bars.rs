//! A chart of bars, each split into percentages.

use super::canvas::{Canvas, LINE_HEIGHT, MARGIN, WIDTH, text_width, wrap};

/// Fills from dark to light, which stay apart in greyscale, and the text that shows on each.
const SHADES: [(&str, &str); 4] =
    [("#12304f", "#fff"), ("#3f78ad", "#fff"), ("#a9c8e4", "#000"), ("#ffffff", "#000")];
const RIGHT: f64 = WIDTH - 2.0 * MARGIN;
const BAR_HEIGHT: f64 = 20.0;
const WIDEST_LABEL: f64 = 170.0;

pub struct Bar {
    pub label: String,
    /// Or the words that stand in the bar's place.
    pub percentages: Result<[f64; 4], String>,
}

fn block((x, y): (f64, f64), width: f64, height: f64, fill: &str) -> String {
    format!(
        r##"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height}" fill="{fill}" stroke="#222" stroke-width="0.6"/>"##
    )
}

pub fn share_chart(
    title: &str,
    subtitle: &str,
    axis: &str,
    parts: [&str; 4],
    bars: &[Bar],
) -> String {
    let mut canvas = Canvas::new(title, subtitle);
    let widest = bars.iter().map(|bar| text_width(&bar.label)).fold(50.0, f64::max);
    let left = MARGIN + widest.min(WIDEST_LABEL) + 12.0;
    let across = |percent: f64| (RIGHT - left) * percent.clamp(0.0, 100.0) / 100.0;
    for bar in bars {
        let (top, baseline) = (canvas.bottom, canvas.bottom + 14.0);
        let lines = wrap(&bar.label, WIDEST_LABEL);
        for (row, line) in lines.iter().enumerate() {
            let at = (left - 8.0, baseline + row as f64 * LINE_HEIGHT);
            canvas.text(at, r#"text-anchor="end""#, line.trim_end());
        }
        canvas.bottom += lines.len() as f64 * LINE_HEIGHT + 12.0;
        if let Err(why) = &bar.percentages {
            canvas.text((left + 4.0, baseline), r#"font-style="italic""#, why);
        }
        let mut x = left;
        for (&percent, (fill, ink)) in bar.percentages.iter().flatten().zip(SHADES) {
            let width = across(percent);
            canvas.add(block((x, top), width, BAR_HEIGHT, fill));
            if width > 28.0 {
                let attributes = format!(r#"text-anchor="middle" fill="{ink}""#);
                canvas.text((x + width / 2.0, baseline), &attributes, &format!("{percent:.0}%"));
            }
            x += width;
        }
    }
    let floor = canvas.bottom;
    canvas.rule((left, floor), (RIGHT, floor), "#444");
    for percent in [0.0, 25.0, 50.0, 75.0, 100.0] {
        let x = left + across(percent);
        canvas.rule((x, floor), (x, floor + 4.0), "#444");
        canvas.centred((x, floor + 18.0), &percent.to_string());
    }
    canvas.centred((left.midpoint(RIGHT), floor + 36.0), axis);
    canvas.bottom = floor + 42.0;
    canvas.legend(&parts, |part, (x, y)| block((x, y - 6.0), 30.0, 12.0, SHADES[part].0));
    canvas.finish()
}
