//! Embeddings as bytes, and the scan that compares a query with all of them.

use whilom_core::{Guard, Result, parallel};

/// The most numbers in an embedding. With these two greatest magnitudes, the sum of products then fits an `i32`.
pub const MAX_WIDTH: usize = 8192;
const STORED_PEAK: f32 = 127.0;
const QUERY_PEAK: f32 = 2047.0;

/// How many bytes one thread scans at a time. Fewer would not repay starting it.
const BYTES_PER_JOB: usize = if cfg!(test) { 64 } else { 4 << 20 };

/// An embedding with a signed byte for each number. A cosine ignores length, so no scale is kept.
pub fn quantise(embedding: &[f32]) -> Vec<u8> {
    scaled(embedding, STORED_PEAK).map(|number| number as u8).collect()
}

/// Whole numbers in about the same proportions, of which the greatest magnitude is `peak`.
fn scaled(embedding: &[f32], peak: f32) -> impl Iterator<Item = i16> {
    let greatest = embedding.iter().fold(f32::MIN_POSITIVE, |greatest, number| greatest.max(number.abs()));
    embedding.iter().map(move |number| (number / greatest * peak).round() as i16)
}

fn signed(byte: u8) -> i16 {
    (byte as i8).into()
}

/// What to multiply a vector by to give it the length 1. One of all zeros is near to nothing.
fn inverse_length(numbers: impl Iterator<Item = i16>) -> f32 {
    match numbers.map(|number| i64::from(number).pow(2)).sum() {
        0 => 0.0,
        squares => (squares as f32).sqrt().recip(),
    }
}

/// A query's embedding. There is only one, so it can have more bits than those that it is compared with.
pub struct Query {
    numbers: Vec<i16>,
    inverse_length: f32,
}

impl Query {
    pub fn new(embedding: &[f32]) -> Self {
        let numbers: Vec<_> = scaled(embedding, QUERY_PEAK).collect();
        Self { inverse_length: inverse_length(numbers.iter().copied()), numbers }
    }

    pub fn width(&self) -> usize {
        self.numbers.len()
    }
}

/// Quantised embeddings of one width, one after another.
#[derive(Default)]
pub struct Matrix {
    bytes: Vec<u8>,
    inverse_lengths: Vec<f32>,
}

impl Matrix {
    /// Adds an embedding as wide as the others, and returns its row.
    pub fn push(&mut self, embedding: &[u8]) -> usize {
        self.bytes.extend_from_slice(embedding);
        self.inverse_lengths.push(inverse_length(embedding.iter().copied().map(signed)));
        self.inverse_lengths.len() - 1
    }

    /// How many numbers each row has, once there is one.
    pub fn width(&self) -> Option<usize> {
        self.bytes.len().checked_div(self.inverse_lengths.len())
    }

    pub fn row(&self, row: usize) -> &[u8] {
        let width = self.width().unwrap_or(0);
        &self.bytes[row * width..][..width]
    }

    /// Each row's cosine with a query of its width. The sums are whole numbers, so they are the same on any processor.
    pub fn cosines(&self, query: &Query, guard: &Guard) -> Result<Vec<f32>> {
        let (width, mut cosines) = (query.numbers.len(), self.inverse_lengths.clone());
        let rows_per_job = BYTES_PER_JOB.div_ceil(width);
        let jobs = Vec::from_iter(self.bytes.chunks(rows_per_job * width).zip(cosines.chunks_mut(rows_per_job)));
        let threads = if jobs.len() > 1 { guard.threads.get() } else { 1 };
        parallel::map(threads, jobs, |(rows, cosines)| {
            scan_at_best(rows, query, cosines);
            guard.check(cosines.len())
        })?;
        Ok(cosines)
    }
}

/// Turns each row's inverse length into its cosine. The compiler makes SIMD of this plain loop.
#[inline(always)]
fn scan(rows: &[u8], query: &Query, cosines: &mut [f32]) {
    for (row, cosine) in rows.chunks_exact(query.numbers.len()).zip(cosines) {
        let product: i32 = row.iter().zip(&query.numbers).map(|(&a, &b)| i32::from(signed(a)) * i32::from(b)).sum();
        *cosine *= product as f32 * query.inverse_length;
    }
}

/// The same with AVX2 where there is that, which is nearly three times as fast as what every x86-64 has.
#[allow(unsafe_code)]
fn scan_at_best(rows: &[u8], query: &Query, cosines: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn scan_with_avx2(rows: &[u8], query: &Query, cosines: &mut [f32]) {
            scan(rows, query, cosines);
        }
        // SAFETY: the function needs only AVX2, which this processor was just found to have.
        return unsafe { scan_with_avx2(rows, query, cosines) };
    }
    scan(rows, query, cosines);
}

#[cfg(test)]
mod tests {
    use whilom_core::Quota;

    use super::*;

    fn cosines(rows: &[Vec<f32>], query: &[f32], threads: usize) -> Vec<f32> {
        let mut matrix = Matrix::default();
        rows.iter().for_each(|row| _ = matrix.push(&quantise(row)));
        matrix.cosines(&Query::new(query), &Guard { threads: Quota::Given(threads), ..Guard::default() }).unwrap()
    }

    #[test]
    fn cosines_are_within_a_hundredth_of_those_of_the_floats() {
        let mut random = fastrand::Rng::with_seed(1);
        let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        for width in [1, 2, 15, 33, 384] {
            let rows: Vec<Vec<_>> = (0..50).map(|_| (0..width).map(|_| random.f32() - 0.5).collect()).collect();
            let (query, found) = (&rows[0], cosines(&rows, &rows[0], 1));
            assert_eq!(found, cosines(&rows, query, 3));
            for (row, found) in rows.iter().zip(found) {
                let exact = product(row, query) / (product(row, row) * product(query, query)).sqrt();
                assert!((found - exact).abs() < 0.01, "{found} for {exact} at width {width}");
            }
        }
    }

    #[test]
    fn extreme_vectors_neither_overflow_nor_give_nan() {
        let rows = [f32::MAX, -1e-30, 0.0].map(|number| vec![number; MAX_WIDTH]);
        let found = cosines(&rows, &rows[0], 1).into_iter().map(|cosine| (cosine * 1e4).round());
        assert_eq!(Vec::from_iter(found), [1e4, -1e4, 0.0]);
        assert_eq!(cosines(&rows, &rows[2], 1), [0.0; 3]);
    }
}
