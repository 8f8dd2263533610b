//! The rubrics that every project has.

use std::sync::LazyLock;

use crate::rubric::Rubric;

impl Rubric {
    /// Relevance, accuracy, completeness and helpfulness, in that order.
    pub fn built_in() -> &'static [Self; 4] {
        &BUILT_IN
    }
}

static BUILT_IN: LazyLock<[Rubric; 4]> = LazyLock::new(|| {
    let rubric = |name, description, levels: [&str; 5]| Rubric::new(name, description, (1..).zip(levels));
    [
        rubric(
            "relevance",
            "Does the output answer what was asked? Whether it is right is not the point here.",
            [
                "It is about something else, is empty, or declines to answer.",
                "It is on the topic, but answers another question than the one asked.",
                "It answers the question only in part or indirectly, or buries the answer in unrelated matter.",
                "It answers the question directly, with a sentence or two that are beside the point.",
                "It answers the question directly, and everything in it serves that answer.",
            ],
        ),
        rubric(
            "accuracy",
            "Is what the output states true? What it leaves out is not the point here.",
            [
                "Its main claim is false or invented, so a reader who acts on it is misled; or it states nothing.",
                "Its main claim is partly false, or several supporting facts are false.",
                "Its main claim is true, but one supporting fact that a reader might rely on is false.",
                "Nothing is false, but a figure or a term is imprecise in a way that changes no decision.",
                "Every statement is true and precise.",
            ],
        ),
        rubric(
            "completeness",
            "How much of what a full answer needs is there? List the needed points first, then count them.",
            [
                "It has under a fifth of the needed points.",
                "It has from a fifth to under half of the needed points.",
                "It has half or more of the needed points, but lacks an important one.",
                "It has every important point, and lacks only a minor one.",
                "It has all of the needed points.",
            ],
        ),
        rubric(
            "helpfulness",
            "How far does the output get the person who asked towards their goal?",
            [
                "They get nothing to use, or are sent the wrong way.",
                "They get generalities, and must look elsewhere for the answer.",
                "They get a usable start, but must ask again or work out a key step themselves.",
                "They can reach their goal, after a little effort to find or adapt what they need.",
                "They can act at once: it is specific, clear, and fitted to their situation.",
            ],
        ),
    ]
});
