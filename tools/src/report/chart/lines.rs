//! A chart of lines over two axes.

use super::canvas::{Canvas, MARGIN, WIDTH};
use super::{Axis, Pen};
use crate::report::units::PARTIAL_MARK;

const LEFT: f64 = 74.0;
const RIGHT: f64 = WIDTH - 2.0 * MARGIN;
const HEIGHT: f64 = 210.0;
/// A line with more points than this is a curve, and has a marker only here and there.
const FEW_POINTS: usize = 16;
const MARKER_GAP: f64 = 70.0;

pub struct LineChart {
    pub title: String,
    pub subtitle: String,
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
    /// How far each line is moved sideways from the last, to part points that would coincide.
    pub nudge: f64,
    pub notes: Vec<String>,
}

pub struct Line {
    pub label: String,
    pub pen: Pen,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of a whisker.
    pub span: Option<(f64, f64)>,
    pub is_partial: bool,
}

impl LineChart {
    pub fn svg(&self) -> String {
        let mut canvas = Canvas::new(&self.title, &self.subtitle);
        let floor = canvas.bottom + HEIGHT;
        self.draw_axes(&mut canvas, floor);
        let middle = (self.lines.len() as f64 - 1.0) / 2.0;
        for (index, line) in self.lines.iter().enumerate() {
            self.draw_line(&mut canvas, floor, line, (index as f64 - middle) * self.nudge);
        }
        canvas.bottom = floor + 42.0;
        let labels: Vec<_> = self.lines.iter().map(|line| &*line.label).collect();
        canvas.legend(&labels, |index, (x, y)| {
            let pen = self.lines[index].pen;
            pen.stroke(&format!("M{x:.1} {y:.1}h30")) + &pen.marker((x + 15.0, y))
        });
        self.notes.iter().for_each(|note| canvas.paragraph(note));
        canvas.finish()
    }

    fn draw_axes(&self, canvas: &mut Canvas, floor: f64) {
        for (share, label) in self.x.ticks() {
            let x = LEFT + share * (RIGHT - LEFT);
            canvas.rule((x, floor - HEIGHT), (x, floor + 4.0), "#e2e2e2");
            canvas.centred((x, floor + 18.0), &label);
        }
        for (share, label) in self.y.ticks() {
            let y = floor - share * HEIGHT;
            canvas.rule((LEFT - 4.0, y), (RIGHT, y), "#e2e2e2");
            canvas.text((LEFT - 13.0, y + 4.0), r#"text-anchor="end""#, &label);
        }
        canvas.rule((LEFT, floor), (RIGHT, floor), "#444");
        canvas.rule((LEFT, floor), (LEFT, floor - HEIGHT), "#444");
        canvas.centred((LEFT.midpoint(RIGHT), floor + 36.0), self.x.title());
        let upright = r#"text-anchor="middle" transform="rotate(-90)""#;
        canvas.text((HEIGHT / 2.0 - floor, MARGIN + 8.0), upright, self.y.title());
    }

    fn draw_line(&self, canvas: &mut Canvas, floor: f64, line: &Line, shift: f64) {
        let height = |y| floor - self.y.share(y) * HEIGHT;
        let place = |point: &Point| {
            (LEFT + shift + self.x.share(point.x) * (RIGHT - LEFT), height(point.y))
        };
        let is_shown = |point: &Point| self.x.shows(point.x) && self.y.shows(point.y);
        let mut path = String::new();
        for stretch in line.points.split(|point| !is_shown(point)) {
            for (index, (x, y)) in stretch.iter().map(place).enumerate() {
                path += &format!("{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' });
            }
        }
        canvas.add(line.pen.stroke(&path));

        let shown: Vec<_> = line.points.iter().filter(|point| is_shown(point)).collect();
        let end = shown.last().map_or(LEFT, |point| place(point).0);
        // Staggered, so that lines which coincide do not hide each other's markers.
        let mut next_marker = LEFT + MARKER_GAP * (line.pen.0 % 6 + 1) as f64 / 6.0;
        for (index, point) in shown.iter().enumerate() {
            let (x, y) = place(point);
            if let Some((low, high)) = point.span {
                canvas.rule((x, height(low)), (x, height(high)), line.pen.colour());
            }
            let is_due = x >= next_marker && x < end - MARKER_GAP / 5.0;
            if shown.len() <= FEW_POINTS || is_due || index + 1 == shown.len() {
                canvas.add(line.pen.marker((x, y)));
                next_marker = x + MARKER_GAP;
            }
            if point.is_partial {
                canvas.text((x + 5.0, y - 1.0), r#"font-size="15""#, PARTIAL_MARK);
            }
        }
    }
}
