//! Lines and dots in a row of panels, as SVG.

use std::ops::Range;

use plotters::prelude::*;

const PANEL_PIXELS: (u32, u32) = (380, 380);
/// Okabe and Ito's colours, which stay apart for colour-blind readers.
pub(super) const BLUE: RGBColor = RGBColor(0, 114, 178);
pub(super) const ORANGE: RGBColor = RGBColor(213, 94, 0);
pub(super) const GREEN: RGBColor = RGBColor(0, 158, 115);
pub(super) const GREY: RGBColor = RGBColor(150, 150, 150);

pub(super) type Point = (f64, f64);

pub(super) struct Panel {
    title: String,
    x: Range<f64>,
    y: Range<f64>,
    axes: [&'static str; 2],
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
    pub(super) fn new(title: impl Into<String>, x: Range<f64>, y: Range<f64>) -> Self {
        Self { title: title.into(), x, y, axes: [""; 2], series: Vec::new() }
    }

    pub(super) fn axes(self, x: &'static str, y: &'static str) -> Self {
        Self { axes: [x, y], ..self }
    }

    pub(super) fn line(mut self, label: &str, color: RGBColor, points: impl IntoIterator<Item = Point>) -> Self {
        self.series.push(Series { label: label.into(), color, points: points.into_iter().collect(), radius: None });
        self
    }

    pub(super) fn dots(mut self, color: RGBColor, points: impl IntoIterator<Item = Point>) -> Self {
        self.series.push(Series { label: String::new(), color, points: points.into_iter().collect(), radius: Some(1) });
        self
    }

    /// Larger dots, for a few points.
    pub(super) fn discs(mut self, color: RGBColor, points: impl IntoIterator<Item = Point>) -> Self {
        self.series.push(Series { label: String::new(), color, points: points.into_iter().collect(), radius: Some(4) });
        self
    }

    fn draw(
        &self,
        area: &DrawingArea<SVGBackend<'_>, plotters::coord::Shift>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let mut chart = (ChartBuilder::on(area).caption(&self.title, ("sans-serif", 17)))
            .margin(10)
            .x_label_area_size(if self.axes[0].is_empty() { 24 } else { 42 })
            .y_label_area_size(if self.axes[1].is_empty() { 36 } else { 58 })
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(6)
            .y_labels(6)
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .label_style(("sans-serif", 13))
            .draw()?;
        let is_shown = |&(x, y): &Point| self.x.contains(&x) && self.y.contains(&y);
        for &Series { ref label, color, ref points, radius } in &self.series {
            if let Some(radius) = radius {
                chart.draw_series(
                    points.iter().copied().filter(is_shown).map(|at| Circle::new(at, radius, color.filled())),
                )?;
                continue;
            }
            let pieces = points.split(|point| !is_shown(point)).filter(|piece| piece.len() > 1);
            let drawn = chart.draw_series(pieces.map(|piece| PathElement::new(piece, color.stroke_width(2))))?;
            if !label.is_empty() {
                drawn.label(label).legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], color.stroke_width(2)));
            }
        }
        if self.series.iter().any(|series| !series.label.is_empty()) {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::UpperLeft).label_font(("sans-serif", 14)).draw()?;
        }
        Ok(())
    }
}

pub(super) fn svg(panels: &[Panel], across: usize) -> Result<String, Box<dyn std::error::Error>> {
    let (mut text, down) = (String::new(), panels.len().div_ceil(across));
    let size = (PANEL_PIXELS.0 * across as u32, PANEL_PIXELS.1 * down as u32);
    {
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        panels.iter().zip(page.split_evenly((down, across))).try_for_each(|(panel, area)| panel.draw(&area))?;
        page.present()?;
    }
    Ok(text)
}
