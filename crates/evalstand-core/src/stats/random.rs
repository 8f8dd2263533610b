//! [`Random`]: seeded draws whose cost does not grow with a count.

pub(super) struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.u64(..limit as u64) as usize
    }

    /// The sum of `count` exponential weights, 1 or more: a gamma variate, by Marsaglia and Tsang's method.
    pub fn weight(&mut self, count: u64) -> f64 {
        if count <= 4 {
            return -(0..count).map(|_| self.uniform()).product::<f64>().ln();
        }
        let shape = count as f64 - 1.0 / 3.0;
        loop {
            let normal = self.normal();
            let (cube, uniform) = ((1.0 + normal / (9.0 * shape).sqrt()).powi(3), self.uniform());
            let is_likely = || uniform.ln() < normal * normal / 2.0 + shape * (1.0 - cube + cube.ln());
            if cube > 0.0 && (uniform < 1.0 - 0.0331 * normal.powi(4) || is_likely()) {
                return shape * cube;
            }
        }
    }

    /// The heads among `tosses` of a fair coin.
    pub fn heads(&mut self, tosses: u64) -> u64 {
        // From here on, a rounded normal is within 0.0001 of the true distribution.
        if tosses > 1024 {
            let half = tosses as f64 / 2.0;
            return ((half + self.normal() * (half / 2.0).sqrt()).round() as u64).min(tosses);
        }
        let word = |done: u64| (self.0.u64(..) >> (done + 64).saturating_sub(tosses)).count_ones();
        (0..tosses).step_by(64).map(word).sum::<u32>().into()
    }

    /// Never 0, so that it has a logarithm.
    fn uniform(&mut self) -> f64 {
        1.0 - self.0.f64()
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::Sample;
    use super::*;

    #[test]
    fn draws_have_the_mean_and_the_variance_of_their_distributions() {
        let mut random = Random::new(1);
        for count in [1, 4, 5, 63, 64, 65, 1024, 1025, 1_000_000] {
            let n = count as f64;
            let weights: Vec<f64> = (0..20_000).map(|_| random.weight(count)).collect();
            let heads: Vec<f64> = (0..20_000).map(|_| random.heads(count) as f64).collect();
            for (draws, mean, variance) in [(weights, n, n), (heads, n / 2.0, n / 4.0)] {
                let sample = Sample::of(&draws).unwrap();
                assert!((sample.mean - mean).abs() < 4.0 * sample.standard_error(), "{count}: {sample:?}");
                assert!((sample.variance / variance - 1.0).abs() < 0.08, "{count}: {sample:?}");
            }
        }
    }
}
