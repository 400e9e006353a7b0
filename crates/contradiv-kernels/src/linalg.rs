//! Factorisations of row-major `f64` matrices, by faer. They run on one thread, so their results repeat.

use faer::{
    Accum, MatMut, MatRef, Par, Side,
    linalg::{
        matmul::matmul,
        solvers::{DenseSolveCore, Llt, PartialPivLu, SelfAdjointEigen},
        triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place},
    },
};

fn square(values: &[f64]) -> MatRef<'_, f64> {
    let side = values.len().isqrt();
    MatRef::from_row_major_slice(values, side, side)
}

fn row_major(matrix: MatRef<'_, f64>) -> Vec<f64> {
    (0..matrix.nrows()).flat_map(|row| (0..matrix.ncols()).map(move |column| matrix[(row, column)])).collect()
}

/// Adds `rows' * rows` to the square `total`.
pub fn add_gram(rows: &[f64], total: &mut [f64]) {
    let side = total.len().isqrt();
    let rows = MatRef::from_row_major_slice(rows, rows.len() / side.max(1), side);
    matmul(MatMut::from_row_major_slice_mut(total, side, side), Accum::Add, rows.transpose(), rows, 1.0, Par::Seq);
}

/// The eigenvalues of a symmetric matrix, rising, and an eigenvector in each row. `None` if it is not finite.
pub fn eigen(matrix: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
    let eigen = SelfAdjointEigen::new(square(matrix), Side::Lower).ok()?;
    Some((eigen.S().column_vector().iter().copied().collect(), row_major(eigen.U().transpose())))
}

/// A square matrix as triangular factors.
pub struct Lu(PartialPivLu<f64>);

impl Lu {
    /// A singular matrix gives results that are not finite.
    pub fn new(matrix: &[f64]) -> Self {
        Self(PartialPivLu::new(square(matrix)))
    }

    /// `ln |det|`.
    pub fn log_determinant(&self) -> f64 {
        self.0.U().diagonal().column_vector().iter().map(|pivot| pivot.abs().ln()).sum()
    }

    /// The inverse.
    pub fn inverse(&self) -> Vec<f64> {
        row_major(self.0.inverse().as_ref())
    }
}

/// A symmetric positive definite matrix as `L L'`.
pub struct Cholesky(Llt<f64>);

impl Cholesky {
    /// `None` if the matrix is not positive definite.
    pub fn new(matrix: &[f64]) -> Option<Self> {
        Llt::new(square(matrix), Side::Lower).ok().map(Self)
    }

    /// `ln det`.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.0.L().diagonal().column_vector().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// Multiplies a vector by the inverse of `L`.
    pub fn solve_lower(&self, vector: &mut [f64]) {
        let length = vector.len();
        solve_lower_triangular_in_place(self.0.L(), MatMut::from_column_major_slice_mut(vector, length, 1), Par::Seq);
    }

    /// Multiplies a vector by the inverse of `L'`.
    pub fn solve_upper(&self, vector: &mut [f64]) {
        let (length, upper) = (vector.len(), self.0.L().transpose());
        solve_upper_triangular_in_place(upper, MatMut::from_column_major_slice_mut(vector, length, 1), Par::Seq);
    }

    /// The inverse.
    pub fn inverse(&self) -> Vec<f64> {
        row_major(self.0.inverse().as_ref())
    }
}
