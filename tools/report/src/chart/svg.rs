//! A chart as SVG that needs no script, style sheet or font file.

use super::canvas::{Canvas, FONT, KEY_WIDTH, LINE_HEIGHT, MARGIN, WIDTH};
use super::pen::Pen;
use super::plot::{Chart, Key, LEAST_LABELLED_SHARE, Lines, Panel, Plot, Point, SHADES, Shares};
use crate::wrap::{widest, wrap};

const LEFT: f64 = 60.0;
const RIGHT: f64 = WIDTH - 16.0;
const HEIGHT: f64 = 180.0;
const BAR_HEIGHT: f64 = 18.0;
const CENTRED: &str = r#"text-anchor="middle""#;
const FLUSH_RIGHT: &str = r#"text-anchor="end""#;
const GRID: &str = "e2e2e2";
const FRAME: &str = "444";
const SMALL_PRINT: &str = r##"fill="#555""##;
/// As many as fit a page on a screen.
const MOST_COLUMNS: usize = 3;

impl Chart {
    pub fn svg(&self) -> String {
        let count = self.panels.len();
        let columns = count.div_ceil(count.div_ceil(MOST_COLUMNS));
        let mut canvas = Canvas::new(columns);
        canvas.paragraph(&self.title, FONT + 1.0, r#"font-weight="bold""#);
        // Below many panels, the legend would be off the screen.
        if count > 1 {
            self.draw_legend(&mut canvas);
            canvas.bottom += 4.0;
        }
        for row in self.panels.chunks(columns) {
            canvas.add_row(&draw_row(row));
        }
        if count == 1 {
            self.draw_legend(&mut canvas);
        }
        canvas.bottom += 5.0;
        canvas.paragraph(&self.footnote, FONT - 2.0, SMALL_PRINT);
        canvas.finish(&self.title)
    }

    fn draw_legend(&self, canvas: &mut Canvas) {
        let (labels, keys): (Vec<_>, Vec<_>) = self.legend().into_iter().unzip();
        canvas.legend(&labels, |index, (x, y)| match keys[index] {
            Key::Line { pen, is_joined } => {
                let line = is_joined.then(|| stroke(pen, &format!("M{x:.1} {y:.1}h{KEY_WIDTH}")));
                line.unwrap_or_default() + &marker(pen, (x + KEY_WIDTH / 2.0, y))
            }
            Key::Fill(fill) => block((x + KEY_WIDTH - 12.0, y - 6.0), 12.0, 12.0, fill),
        });
    }
}

fn draw_row(panels: &[Panel]) -> Vec<Canvas> {
    let mut canvases: Vec<_> = panels.iter().map(|_| Canvas::new(1)).collect();
    for (canvas, panel) in canvases.iter_mut().zip(panels) {
        canvas.paragraph(&panel.title, FONT, r##"fill="#222""##);
    }
    // The plots stand level, however many lines their titles take.
    let top = canvases.iter().map(|canvas| canvas.bottom).fold(0.0, f64::max) + FONT;
    for (canvas, panel) in canvases.iter_mut().zip(panels) {
        canvas.bottom = top;
        match &panel.plot {
            Plot::Lines(lines) => lines.draw(canvas),
            Plot::Shares(shares) => shares.draw(canvas),
        }
        for remark in &panel.remarks {
            canvas.paragraph(remark, FONT - 2.0, SMALL_PRINT);
        }
        canvas.bottom += 8.0;
    }
    canvases
}

fn stroke(pen: Pen, path: &str) -> String {
    let dashes: Vec<_> = pen.dashes().iter().map(u8::to_string).collect();
    let dashes = if dashes.is_empty() { "none".to_owned() } else { dashes.join(" ") };
    let colour = pen.colour();
    format!(
        r##"<path d="{path}" fill="none" stroke="#{colour}" stroke-width="1.5" stroke-dasharray="{dashes}" stroke-linejoin="round"/>"##
    )
}

fn marker(pen: Pen, (x, y): (f64, f64)) -> String {
    format!(
        r##"<path d="M{x:.1} {y:.1}{}" fill="#{}" stroke="#{}"/>"##,
        pen.svg_marker(),
        pen.fill(),
        pen.colour()
    )
}

impl Lines {
    fn draw(&self, canvas: &mut Canvas) {
        let floor = canvas.bottom + HEIGHT;
        self.draw_y_axis(canvas, floor);
        self.draw_x_axis(canvas, floor);
        (0..self.lines.len()).for_each(|index| self.draw_line(canvas, floor, index));
    }

    fn across(&self, x: f64) -> f64 {
        LEFT + self.x.share(x) * (RIGHT - LEFT)
    }

    fn draw_y_axis(&self, canvas: &mut Canvas, floor: f64) {
        for (value, label) in self.y.ticks() {
            let y = floor - self.y.share(value) * HEIGHT;
            canvas.rule((LEFT - 3.0, y), (RIGHT, y), GRID);
            canvas.lines((LEFT - 6.0, y + 4.0), FLUSH_RIGHT, label);
        }
        let upright = format!(r#"{CENTRED} transform="rotate(-90)""#);
        canvas.text((HEIGHT / 2.0 - floor, MARGIN + 8.0), &upright, &self.y.heading());
    }

    fn draw_x_axis(&self, canvas: &mut Canvas, floor: f64) {
        let mut depth = 0.0_f64;
        for (value, label) in self.x.ticks() {
            let x = self.across(value);
            let stacked = label.len() as f64 * LINE_HEIGHT;
            canvas.rule((x, floor), (x, floor + 4.0), FRAME);
            if self.x.has_turned_labels {
                let upright = format!(r#"{FLUSH_RIGHT} transform="rotate(-90)""#);
                canvas.lines((-floor - 7.0, x + 11.0 - stacked / 2.0), &upright, label);
                depth = depth.max(widest(label) * FONT);
            } else {
                canvas.lines((x, floor + 17.0), CENTRED, label);
                depth = depth.max(stacked);
            }
        }
        canvas.rule((LEFT, floor), (RIGHT, floor), FRAME);
        canvas.rule((LEFT, floor), (LEFT, floor - HEIGHT), FRAME);
        canvas.text((LEFT.midpoint(RIGHT), floor + depth + 19.0), CENTRED, &self.x.heading());
        canvas.bottom = floor + depth + 22.0;
    }

    fn draw_line(&self, canvas: &mut Canvas, floor: f64, index: usize) {
        let line = &self.lines[index];
        let colour = line.pen.colour();
        let shift = self.nudge(index) * (RIGHT - LEFT);
        let height = |y| floor - self.y.share(y) * HEIGHT;
        let place = |point: &Point| (self.across(point.x) + shift, height(point.y));
        if self.is_joined() {
            let mut path = String::new();
            for stretch in line.points.split(|point| !self.shows(point)) {
                for (index, (x, y)) in stretch.iter().map(place).enumerate() {
                    path += &format!("{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' });
                }
            }
            canvas.add(stroke(line.pen, &path));
        }
        for point in self.marked(line).into_iter().map(|at| &line.points[at]) {
            let (x, y) = place(point);
            if let Some((low, high)) = point.span {
                canvas.rule((x, height(low)), (x, height(high)), colour);
            }
            canvas.add(marker(line.pen, (x, y)));
            if !point.mark.is_empty() {
                canvas.text((x + 4.0, y - 3.0), &format!(r##"fill="#{colour}""##), &point.mark);
            }
        }
        for &event in line.events.iter().filter(|&&event| self.x.shows(event)) {
            let x = self.across(event);
            // Each line has a row of its own, since a fault may strike all modes at one time.
            let top = floor - HEIGHT + 10.0 * index as f64;
            canvas.add(format!(
                r##"<path class="event" d="M{x:.1} {top:.1}v9l-2.5-4h5l-2.5 4" fill="#{colour}" stroke="#{colour}"/>"##
            ));
        }
    }
}

fn block((x, y): (f64, f64), width: f64, height: f64, fill: &str) -> String {
    format!(
        r##"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height}" fill="#{fill}" stroke="#222" stroke-width="0.6"/>"##
    )
}

impl Shares {
    fn draw(&self, canvas: &mut Canvas) {
        let label_ems = widest(self.bars.iter().map(|bar| &bar.label)).min(9.0);
        let left = MARGIN + label_ems * FONT + 6.0;
        let across = |percent: f64| (RIGHT - left) * percent.clamp(0.0, 100.0) / 100.0;
        for bar in &self.bars {
            let top = canvas.bottom;
            let baseline = top + 13.0;
            let label = wrap(&bar.label, label_ems);
            canvas.lines((left - 6.0, baseline), FLUSH_RIGHT, &label);
            canvas.bottom += label.len() as f64 * LINE_HEIGHT + 10.0;
            if let Err(why) = &bar.percentages {
                canvas.text((left + 4.0, baseline), r#"font-style="italic""#, why);
            }
            let mut x = left;
            for (&percent, (fill, ink)) in bar.percentages.iter().flatten().zip(SHADES) {
                let width = across(percent);
                canvas.add(block((x, top), width, BAR_HEIGHT, fill));
                if percent >= LEAST_LABELLED_SHARE {
                    let attributes = format!(r#"{CENTRED} fill="{ink}""#);
                    canvas.text((x + width / 2.0, baseline), &attributes, &format!("{percent:.0}"));
                }
                x += width;
            }
        }
        let floor = canvas.bottom;
        canvas.rule((left, floor), (RIGHT, floor), FRAME);
        for percent in [0.0, 25.0, 50.0, 75.0, 100.0] {
            let x = left + across(percent);
            canvas.rule((x, floor), (x, floor + 4.0), FRAME);
            canvas.text((x, floor + 17.0), CENTRED, &percent.to_string());
        }
        canvas.text((left.midpoint(RIGHT), floor + 33.0), CENTRED, self.axis);
        canvas.bottom = floor + 36.0;
    }
}
