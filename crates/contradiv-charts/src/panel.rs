//! Lines and dots between two axes.

use std::ops::Range;

pub use plotters::chart::SeriesLabelPosition as Corner;
use plotters::{coord::Shift, prelude::*};

const PANEL_PIXELS: (u32, u32) = (380, 380);

/// Across, and up.
pub type Point = (f64, f64);

/// One plot.
#[must_use]
pub struct Panel {
    title: String,
    /// Where they are not given, they fit the points.
    ranges: Option<[Range<f64>; 2]>,
    axes: [&'static str; 2],
    is_log: [bool; 2],
    corner: Corner,
    series: Vec<Series>,
}

struct Series {
    /// Empty if it has no place in the legend.
    label: String,
    color: RGBColor,
    points: Vec<Point>,
    /// Of its dots, if it is no line.
    radius: Option<u32>,
}

impl Panel {
    /// With these ranges. Points outside them are left out.
    pub fn new(title: impl Into<String>, x: Range<f64>, y: Range<f64>) -> Self {
        Self { ranges: Some([x, y]), ..Self::fitted(title) }
    }

    /// With ranges that hold every point.
    pub fn fitted(title: impl Into<String>) -> Self {
        let (title, corner) = (title.into(), Corner::UpperLeft);
        Self { title, ranges: None, axes: [""; 2], is_log: [false; 2], corner, series: Vec::new() }
    }

    /// Names the axes.
    pub fn axes(self, x: &'static str, y: &'static str) -> Self {
        Self { axes: [x, y], ..self }
    }

    /// Says which axes of a fitted panel are logarithmic, for the points that are added next.
    pub fn logarithmic(self, x: bool, y: bool) -> Self {
        Self { is_log: [x, y], ..self }
    }

    /// Moves the legend.
    pub fn legend(self, corner: Corner) -> Self {
        Self { corner, ..self }
    }

    /// Adds a line. An empty label keeps it out of the legend.
    pub fn line(self, label: &str, color: RGBColor, points: impl IntoIterator<Item = Point>) -> Self {
        self.with(label, color, points, None)
    }

    /// Adds many small dots.
    pub fn dots(self, color: RGBColor, points: impl IntoIterator<Item = Point>) -> Self {
        self.with("", color, points, Some(1))
    }

    /// Adds a few large dots.
    pub fn discs(self, color: RGBColor, points: impl IntoIterator<Item = Point>) -> Self {
        self.with("", color, points, Some(4))
    }

    /// Adds dots that have a place in the legend, sized by their number.
    pub fn cloud(self, label: &str, color: RGBColor, points: impl ExactSizeIterator<Item = Point>) -> Self {
        let radius = if points.len() < 100 { 3 } else { 2 };
        self.with(label, color, points, Some(radius))
    }

    fn with(
        mut self,
        label: &str,
        color: RGBColor,
        points: impl IntoIterator<Item = Point>,
        radius: Option<u32>,
    ) -> Self {
        let place = |axis: usize, value: f64| if self.is_log[axis] { value.log10() } else { value };
        let points = points.into_iter().map(|(x, y)| (place(0, x), place(1, y))).collect();
        self.series.push(Series { label: label.into(), color, points, radius });
        self
    }

    fn range(&self, axis: usize) -> Range<f64> {
        if let Some(ranges) = &self.ranges {
            return ranges[axis].clone();
        }
        let points = self.series.iter().flat_map(|series| &series.points).filter(|(x, y)| (x + y).is_finite());
        let ends = points.map(|&(x, y)| [[x, y][axis]; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let [low, high] = ends.unwrap_or_default();
        let margin = if high - low > 1e-6 * high.abs() { 0.04 * (high - low) } else { 1.0 + 0.01 * high.abs() };
        low - margin..high + margin
    }

    fn draw(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Result<(), Box<dyn std::error::Error>> {
        let ranges = [0, 1].map(|axis| self.range(axis));
        let mut chart = (ChartBuilder::on(area).caption(&self.title, ("sans-serif", 17)))
            .margin(10)
            .margin_right(18)
            .x_label_area_size(if self.axes[0].is_empty() { 24 } else { 42 })
            .y_label_area_size(if self.axes[1].is_empty() { 36 } else { 62 })
            .build_cartesian_2d(ranges[0].clone(), ranges[1].clone())?;
        let labels = self.is_log.map(|is_log| move |value: &f64| tick(*value, is_log));
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(7)
            .y_labels(7)
            .x_label_formatter(&labels[0])
            .y_label_formatter(&labels[1])
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .label_style(("sans-serif", 14))
            .draw()?;
        let is_shown = |(x, y): &Point| ranges[0].contains(x) && ranges[1].contains(y);
        for &Series { ref label, color, ref points, radius } in &self.series {
            let drawn = match radius {
                Some(radius) => {
                    let style = color.mix(if radius == 2 { 0.45 } else { 1.0 }).filled();
                    chart
                        .draw_series(points.iter().copied().filter(is_shown).map(|at| Circle::new(at, radius, style)))?
                }
                None => {
                    let pieces = points.split(|point| !is_shown(point)).filter(|piece| piece.len() > 1);
                    chart.draw_series(pieces.map(|piece| PathElement::new(piece, color.stroke_width(2))))?
                }
            };
            if !label.is_empty() {
                let [left, half] = if radius.is_some() { [10, 3] } else { [0, 1] };
                let key = move |(x, y)| Rectangle::new([(x + left, y - half), (x + 16, y + half)], color.filled());
                drawn.label(label).legend(key);
            }
        }
        if self.series.iter().any(|series| !series.label.is_empty()) {
            let mut legend = chart.configure_series_labels();
            legend.position(self.corner.clone()).background_style(WHITE.mix(0.75)).margin(4);
            legend.legend_area_size(22).label_font(("sans-serif", 14)).draw()?;
        }
        Ok(())
    }
}

/// A logarithmic axis is labelled only at whole powers of ten.
fn tick(value: f64, is_log: bool) -> String {
    match is_log {
        true if (value - value.round()).abs() > 1e-6 => String::new(),
        true => tick(10f64.powi(value.round() as i32), false),
        false => ((value * 1e9).round() / 1e9 + 0.0).to_string(),
    }
}

/// Panels in rows of this many.
pub fn panels(panels: &[Panel], across: usize) -> String {
    let (mut text, down) = (String::new(), panels.len().div_ceil(across));
    let size = (PANEL_PIXELS.0 * across as u32, PANEL_PIXELS.1 * down as u32);
    let draw = |page: DrawingArea<SVGBackend<'_>, Shift>| -> Result<(), Box<dyn std::error::Error>> {
        page.fill(&WHITE)?;
        panels.iter().zip(page.split_evenly((down, across))).try_for_each(|(panel, area)| panel.draw(&area))?;
        Ok(page.present()?)
    };
    draw(SVGBackend::with_string(&mut text, size).into_drawing_area()).expect("drawing to a string cannot fail");
    text
}
