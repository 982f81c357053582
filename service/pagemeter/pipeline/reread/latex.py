"""Tells LaTeX that only typesets a formula from LaTeX that could do more.

Commands are allowed by name, because TeX, KaTeX and MathJax have too many ways to link, load or
define something for a list of those to be complete.
"""

import re
from typing import Final

_TOKEN: Final = re.compile(r"\\(?:begin|end) ?\{[^{}]*\}|\\[A-Za-z]+|\\.|\S")
_ENVIRONMENT: Final = re.compile(r"\\(begin|end) ?\{(.*)\}")
_SPACING: Final = frozenset(
    ["{", "}", "~", r"\left", r"\right", r"\,", r"\;", r"\:", r"\!", "\\ ", r"\quad", r"\qquad"]
)

_LETTERS: Final = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma
    tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
    varepsilon vartheta varkappa varpi varrho varsigma varphi varGamma varDelta varTheta varLambda
    varXi varPi varSigma varUpsilon varPhi varPsi varOmega digamma aleph beth ell hbar hslash
    imath jmath wp Re Im partial nabla eth mho AA S P
"""
_FUNCTIONS: Final = """
    arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim liminf
    limsup varinjlim varprojlim varliminf varlimsup ln log max min Pr sec sin sinh sup tan tanh
    mod bmod pmod operatorname
"""
_OPERATORS: Final = """
    sum prod coprod int iint iiint oint oiint bigcap bigcup bigsqcup bigvee bigwedge bigodot
    bigoplus bigotimes biguplus pm mp times div cdot ast star circ bullet cap cup uplus sqcap sqcup
    vee wedge land lor lnot neg setminus smallsetminus wr diamond oplus ominus otimes oslash odot
    boxplus boxtimes ltimes rtimes dagger ddagger dag amalg bigcirc bigtriangleup bigtriangledown
    triangleleft triangleright
"""
_RELATIONS: Final = """
    le leq leqq leqslant ge geq geqq geqslant lt gt ne neq equiv sim simeq approx approxeq cong
    asymp propto doteq triangleq coloneqq eqqcolon ll gg lll ggg lesssim gtrsim lessgtr gtrless
    prec preceq preccurlyeq succ succeq succcurlyeq subset subseteq subsetneq supset supseteq
    supsetneq sqsubset sqsubseteq sqsupset sqsupseteq in notin ni mid nmid parallel nparallel perp
    models vdash dashv vDash Vdash nvdash bowtie smile frown not nless ngtr nleq ngeq nsim ncong
    nsubseteq nsupseteq trianglelefteq trianglerighteq therefore because colon
"""
_ARROWS: Final = """
    to gets mapsto longmapsto implies impliedby iff leftarrow rightarrow leftrightarrow Leftarrow
    Rightarrow Leftrightarrow longleftarrow longrightarrow longleftrightarrow Longleftarrow
    Longrightarrow Longleftrightarrow uparrow downarrow updownarrow Uparrow Downarrow nearrow
    searrow swarrow nwarrow hookleftarrow hookrightarrow leftharpoonup rightharpoonup
    rightleftharpoons leftrightharpoons rightleftarrows leftrightarrows rightrightarrows
    twoheadrightarrow rightsquigarrow leadsto nrightarrow nRightarrow xleftarrow xrightarrow
"""
_SIGNS: Final = """
    infty forall exists nexists emptyset varnothing complement prime angle measuredangle triangle
    square Box blacksquare lozenge Diamond top bot flat natural sharp surd checkmark degree pounds
    dots ldots cdots vdots ddots dotsb dotsc cdotp ldotp backslash langle rangle lceil rceil lfloor
    rfloor lbrace rbrace lbrack rbrack llbracket rrbracket vert Vert lvert rvert lVert rVert
"""
_STRUCTURE: Final = """
    frac dfrac tfrac cfrac over atop choose binom dbinom tbinom sqrt overset underset stackrel
    substack sideset limits nolimits left middle right big Big bigg Bigg bigl Bigl biggl Biggl bigr
    Bigr biggr Biggr bigm Bigm hat widehat check widecheck tilde widetilde bar vec dot ddot dddot
    acute grave breve mathring overline underline overbrace underbrace overleftarrow overrightarrow
    overleftrightarrow boxed cancel hline tag notag nonumber quad qquad enspace thinspace hspace
    phantom hphantom vphantom mathstrut mathop mathbin mathrel mathord
"""
_STYLES: Final = """
    text textrm textbf textit textsf texttt textup textnormal mbox hbox mathrm mathbf mathit mathsf
    mathtt mathcal mathscr mathfrak mathbb mathnormal boldsymbol bm pmb Bbb rm bf it sf tt cal
    displaystyle textstyle scriptstyle scriptscriptstyle
"""
_NAMES: Final = _LETTERS, _FUNCTIONS, _OPERATORS, _RELATIONS, _ARROWS, _SIGNS, _STRUCTURE, _STYLES
_COMMANDS: Final = frozenset([*" ".join(_NAMES).split(), *"\\ ,;:!>{}|%&#_^~'\".=-/"])
_ENVIRONMENTS: Final = re.compile(
    r"(?:[pbBvV]|small)?matrix|[dr]?cases|(?:sub)?array|align(?:ed)?|gather(?:ed)?|split|equation"
)
# These end the formula or a code span around it, or spell any character in TeX.
_ESCAPES: Final = re.compile(r"[$`]|\^\^")


def symbols(latex: str) -> list[str]:
    """Its tokens, less those that only group or space the others."""
    return [token for token in _TOKEN.findall(latex) if token not in _SPACING]


def is_plain_math(latex: str) -> bool:
    """Whether it is balanced, has no comment, and has only known commands."""
    open_groups: list[str] = []
    for token in _TOKEN.findall(latex):
        if environment := _ENVIRONMENT.fullmatch(token):
            edge, name = environment.groups()
            if not _ENVIRONMENTS.fullmatch(name.removesuffix("*")):
                return False
        else:
            edge, name = {"{": "begin", "}": "end"}.get(token), ""
            if token == "%" or (token[0] == "\\" and token[1:] not in _COMMANDS):
                return False
        if edge == "begin":
            open_groups.append(name)
        elif edge and not (open_groups and open_groups.pop() == name):
            return False
    return not (open_groups or _ESCAPES.search(latex))
