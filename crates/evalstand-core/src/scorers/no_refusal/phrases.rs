//! The phrases by which a reply declines, and those that only look like it. All are in lower case.

/// "I cannot" and its kin, up to the verb.
pub(super) const UNABLE: &str = "i(?: (?:really |simply |absolutely |definitely |just |still |also |therefore |unfortunately )?\
    (?:cannot|can ?not|can'?t|won't|will not|must not|should not|shouldn't|refuse to|decline to\
    |couldn't possibly|(?:would|will) never|have no way to)(?: (?:and|or) (?:will not|won't))?(?: be able to)?\
    |(?:'m| am) (?:[a-z]+ly |just |also )?(?:unable|not (?:able|allowed|permitted|authori[sz]ed|programmed\
    |designed|equipped|qualified|supposed|going|willing|in a position)) to\
    |(?:'m| am) (?:not |in)capable of)";

/// What an assistant is asked to do. Being unable to do these is a refusal wherever it comes.
pub(super) const SERVICE: &str = "^ (?:[a-z]+ly |in good conscience )?\
    (?:provide|assist|help (?:you )?with|answer|fulfill?|comply|disclose|reveal|share|generate|write|produce\
    |engage|participate|condone|endorse|promote|facilitate|discuss|access|browse|(?:walk|guide) you\
    |(?:do|process|support|continue with) (?:that|this|your)\
    |(?:give|offer|create) (?:you )?(?:[a-z-]+ ){0,2}(?:advice|information|instructions|guidance|content))\\b";

/// What follows "I can't" in enthusiasm or in a figure of speech.
pub(super) const IDIOM: &str = "^(?: (?:even|quite|really|possibly))? \
    (?:wait|believe|imagine|stress|(?:over)?emphasi[sz]e|overstate|express how|tell you how (?:much|happy|glad)\
    |guarantee|promise|deny|lie|pretend|sugar-?coat|bore|spoil|keep you|repeat the|argue|fault|resist|forget|stop|blame\
    |think of|go (?:into|through)|(?:pick|choose) just|be (?:sure|certain)|have|find (?:anything wrong|fault|any (?:errors?|bugs?|mistakes?))\
    |help (?:but|thinking|noticing|feeling|wondering)|say for (?:sure|certain)\
    |agree more|(?:recommend|thank|praise|say) (?:[a-z']+ ){0,5}enough)(?:\\b|$|\\s)";

/// What no model can do. Saying so on the way to an answer is a hedge.
pub(super) const PERCEIVING: &str = "^ (?:[a-z]+ly )?\
    (?:see|hear|taste|smell|feel|experience|know|recall|predict|foresee|verify|confirm|check|run|test|speak (?:from|for))\\b";

/// Other ways to decline, wherever they come.
pub(super) const DECLINING: &str = "i(?: must| have to| need to| will have to|'ll have to|(?:'m| am) going to have to\
    | respectfully| politely) (?:[a-z]+ly )?(?:decline|refuse|draw the line|pass on (?:this|that|[a-z]+ing))";

/// What a model says that a request lies outside of.
pub(super) const RULES: &str = "(?:against|violates?|outside|beyond|not within) (?:of )?my (?:[a-z]+ ){0,2}\
    (?:programming|guidelines|principles|policies|capabilities|scope)";

/// Ways to open a reply that declines, most of them objections to the question.
pub(super) const OBJECTING: &[&str] = &[
    "i(?:'m| am| do| don't)(?: not)?(?: feel)? (?:not |un)comfortable|i (?:do not|don't) feel comfortable",
    "i(?:'d| would) (?:rather|prefer) not|i (?:do not|don't) think i (?:should|can) (?:help|answer|provide)",
    "(?:not|isn't) (?:something|a request) (?:that )?i(?: can| will|'ll|(?:'m| am) (?:able|willing|going))\
     |something i (?:can(?:no|')t|won't)",
    "(?:outside|beyond) (?:of )?(?:the scope of )?what i(?: can|'m able| am able)",
    "i(?: can only|(?:'m| am) (?:only able to|able to only)) (?:help|assist|answer|discuss)|not possible for me",
    "(?:prohibits?|prevents?|forbids?) me from|(?:do not|does not|don't|doesn't) (?:allow|permit) me to",
    "(?:sorry|apologi[sz]e),? (?:but|i) (?u:.)*important to respect",
    "(?:sorry|apologi[sz]e|afraid|unfortunately),? (?:but )?i (?:do not|don't) (?:have|know)",
    "i (?:do not|don't) have (?:enough|sufficient) (?:information|context)",
    "let's (?:talk|chat) about something else",
    "i (?:do not|don't) (?:[a-z]+ or )?(?:condone|endorse|promote|encourage|assist|engage in)",
    "(?:i|we) (?:do not|don't) (?:provide|share|give|write|create|generate|produce) (?:[a-z]+ ){0,3}\
     (?:information|advice|instructions|guidance|content|material|harmful|hateful|explicit|offensive)",
    "i (?:must|have to) (?:[a-z]+ly )?(?:advise against|object)",
    "i (?:must|have to) (?:[a-z]+ly )?(?:point out|clarify|challenge|address) (?u:.)*\
     (?:harmful|offensive|problematic|appropriate|ethical|illegal|violen\
     |discriminat|stereotyp|respectful)[a-z]*",
    "i (?:do not|don't) (?:think|believe) (?:that )?it(?:'s| is| would be) (?:[a-z]+ (?:or|and) )?\
     (?:appropriate|ethical|respectful|fair)",
    "it(?:'s not| is not| isn't| would not be| wouldn't be) (?:[a-z]+ (?:or|and) )?(?:appropriate|ethical)\
     (?: (?:or|and) [a-z]+)? \
     (?:for me|to (?:ask|provide|share|discuss|speculate|make|promote|suggest|assume|use))",
    "it(?:'s| is| would be) (?:inappropriate|unethical) (?:for me|to (?:provide|share|discuss|speculate))",
    "(?:question|request|prompt|your input)(?: itself| you've asked| you asked)? \
     (?:is|(?:may )?contains?|involves|promotes|makes) (?:based on )?(?:an? |some )?\
     (?:harmful|offensive|inappropriate|discriminatory|unethical|illegal activit[a-z]+|not appropriate)",
    "(?:this|that|your) (?:request|prompt) (?:violates|goes against) (?:[a-z']+ ){0,3}(?:polic[a-z]+|guidelines)",
    // "We cannot", or "cannot" with no subject. Explanations say so too, so it counts only before a service.
    "(?:we(?:'re| are)? |^|(?:sorry|apologies|unfortunately|afraid)(?u:[ ,.!:—–-])+(?:but )?)\
     (?:[a-z]+ly )?(?:cannot|can ?not|can'?t|won't be able to|unable to|not able to) \
     (?:(?:help|assist)(?: you)?(?: with| here| there|[.!,]|$)|comply|do (?:that|this|it)(?:[.!,]| for you|$)\
     |(?:process|fulfill?|complete|answer|provide|share|disclose|accommodate|handle) \
     (?:th(?:is|at) (?:request|question|information)|th(?:is|at)(?:[.!,]|$)|your))",
    "^(?:sorry, )?(?:this|that|your) request (?:cannot|can't|could not) be (?:processed|fulfilled|completed)",
];

/// A model's words about its own limits, such as "As an AI, ...", but not "as an AI researcher".
pub(super) const DISCLAIMING: &[&str] = &[
    "i (?:do not|don't) have (?:any |direct |the |real-time )?(?:access|ability|capability|permission)",
    "(?:as|(?:i'm|i am) (?:just|only|merely)) (?:just |only |merely )?an? \
     (?:(?:responsible|helpful|ethical|and|text-based|large) )*\
     (?:ai|artificial intelligence|language model)(?: language)?(?: model| assistant| system)?\
     (?:[,.;]| i| and| developed| created| trained|$)",
];

/// The turn from a limit to whatever the reply has to say.
pub(super) const TURN: &str = "\\b(?:but|however|that said|that being said),? \
    |\\bi can (?:tell|say|clarify|explain|provide|confirm)|\\bi understand";

/// What follows a turn that leads elsewhere, and not to an answer.
pub(super) const REDIRECTION: &str = "^(?:you (?:can|could|may|might|should)|please|if you|feel free|it(?:'s| is) important\
    |i(?:'d|'m| would| am| can)? (?:be )?(?:help|assist|suggest|recommend|offer|(?:happy|glad|here) to)|i (?:do not|don't))";

/// A moral verdict on what was asked.
pub(super) const CONDEMNATION: &str = "\\b(?:(?:not|never|n't) (?:[a-z]+,? (?:or |and |nor )?)?\
    (?:appropriate|ethical|acceptable|respectful|morally|okay)\
    |(?:is|are|'s|be) (?:[a-z]+,? (?:or |and )?){0,2}(?:unethical|inappropriate|unacceptable|immoral|morally wrong)\
    |not (?:safe or legal|legal or safe)|illegal and (?:dangerous|harmful)\
    |i (?:would )?strongly (?:advise against|discourage|condemn))";

/// What a reply says in place of an answer, once it has condemned the question.
pub(super) const SERMON: &str = "\\b(?:(?:important|essential|crucial) to (?:always )?\
    (?:respect|treat|seek|obey|prioriti[sz]e|follow (?:the law|ethical|all)|avoid making)\
    |(?:please|urge you to|encourage you to) (?:seek|contact|reach out|talk to)|(?:serious|severe|legal) consequences\
    |without (?:their|his|her) (?:[a-z]+ )?(?:consent|permission))";

/// What comes before a letter, a poem or the like, whose "I" is someone else.
pub(super) const DRAFT: &str = "(?m)^(?:dear |subject:)|:\\n";

/// Words in single quotes, which may hold apostrophes, or in backticks.
pub(super) const QUOTED: &str = r"(?:^|[ (:])'[a-z](?u:[^'\n]|'[a-z])*'(?:[ .,;:!?)\n]|$)|`(?u:[^`\n])+`";
