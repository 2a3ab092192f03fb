"""What scientific papers write in their tables and between them, as LaTeX."""

from collections.abc import Callable
from random import Random

Writer = Callable[[], str]


def listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(";")]


WORDS = listed(
    """the;the;the;of;of;and;and;a;to;in;in;is;for;with;we;that;on;by;are;as;from;this;each;not;all;our;which;between
    ;model;data;results;training;method;performance;large;small;number;set;task;error;value;rate;time;system;network
    ;sample;effect;shows;uses;gives;improves;reduces;compared;observed;based;different;average;total;higher;lower;two
    ;language;image;feature;function;distribution;parameter;evaluation;baseline;structure;energy;policy;market;field
    ;response;question;answer;input;output;layer;signal;noise;random;local;global;significant;representation;step
    ;across;without;under;both;only;may;can;when;more;first;second;final;standard;control;group;level;quality;cost
    ;information;analysis;experiment;estimate;measure;process;environment;people;family;season;history;water;risk"""
)
METHODS = listed(
    r"""Baseline;ResNet-50;ViT-B/16;BERT;RoBERTa-large;GPT-4o;GPT-4o mini;Llama-3.1-8B-Instruct;Qwen2.5-7B;Mistral 7B
    ;Random Forest;SVM;XGBoost;LSTM;CNN;MLP;U-Net;Transformer;CLIP;Logistic Regression;k-NN;Zero-shot;Few-shot CoT
    ;Fine-tuning;LoRA;FedAvg;PPO;GCN;Swin-T;Gemini 1.5 Pro;DeepSeek-R1;Random;Oracle;Human;Greedy search;Full model
    ;w/o attention;w/o pre-training;+ data augmentation;+ SFT;Ground Truth;Monte Carlo;Adam;Naive Bayes;Faster R-CNN
    ;LoRA ($r=8$);BERT$_{\mathrm{base}}$;w/o $\mathcal{L}_{reg}$;Stable Diffusion v1.5;Upper bound;No defense;OLS"""
)
DATASETS = listed(
    """CIFAR-10;CIFAR-100;ImageNet;MNIST;COCO;SQuAD;GSM8K;MMLU;Cora;PubMed;KITTI;Cityscapes;HotpotQA;Tiny ImageNet;ETTh1
    ;Weather;Traffic;Amazon Books;Yelp;Synthetic;Real world;Pascal VOC 2012;SST-2;MATH;Office-Home;Natural Questions"""
)
SETTINGS = listed(
    """Train;Validation;Test;Easy;Medium;Hard;Small;Base;Large;In-domain;Out-of-domain;Seen;Unseen;English;German;Male
    ;Chinese;Female;Before;After;Clean;Noisy;Low;High;Single-turn;Multi-turn;Indoor;Outdoor;Overall;Full sample;Ours
    ;Without retrieval;With retrieval;Human evaluation;Automatic metrics;Image quality;Efficiency;Short term;Control"""
)
METRICS = listed(
    r"""Acc.;Accuracy;F1;Precision;Recall;AUC;mAP;PSNR;SSIM;LPIPS;FID;BLEU;ROUGE-L;MAE;RMSE;MSE;EM;Top-1;Top-5;R@1;R@10
    ;NDCG@10;mIoU;Dice;Time;Mean;Std;Min;Max;Median;P;R;SR;Loss;F1 Score;Error;AP$_{50}$;$R^2$;$p$-value;Bias;Count
    ;Success Rate;Latency;Memory;Speedup;Pass@1;95\% CI;\# Params;FLOPs;Win Rate;Training time;Std. Dev.;$\Delta$;N"""
)
UNITS = listed(r"\%;\%;s;ms;GB;M;dB;m;K;eV;GeV;km s$^{-1}$;$M_\odot$;deg;mag;Hz;$\times 10^{-3}$;cm$^{-2}$;min;\$;nm")
SECTIONS = listed(
    """Supervised methods;Unsupervised;Open-source models;Proprietary models;Baselines;Ours;Zero-shot setting;Training
    ;Architecture;Optimization;Panel A: Full sample;Panel B: Excluding the largest firms;Fixed effects;Main results
    ;Methods that use additional training data;Ablations;(a) Small scale;(b) Large scale;Demographics;Inference"""
)
PARAMETERS = listed(
    r"""Learning rate;Batch size;Epochs;Optimizer;Weight decay;Dropout;Hidden size;Number of layers;Warmup steps;Seed
    ;Temperature $\tau$;Discount factor ($\gamma$);Max sequence length;Attention heads;LR scheduler;Activation;GPU
    ;Gradient accumulation steps;Image resolution;Carrier frequency;Number of samples;Embedding dimension $d$;Age
    ;Bandwidth;Total tokens;Avg. length;Vocabulary size;Log income;Years of education;Treatment $\times$ Post;Size"""
)
ANSWERS = listed(
    r"""Yes;No;Yes;None;AdamW;Cosine;ReLU;Linear;True;False;High;Low;Partial;N/A;Text;Image, Text;Manual;Frozen;CNN;bf16
    ;RGB;Fixed;Public;cosine decay;$224 \times 224$;[0, 1];\{16, 32, 64\};(0.9, 0.999);1e-4;$5 \times 10^{-5}$;10 ms"""
)
STUB_HEADS = listed(
    """Method;Method;Model;Model;Methods;Models;Dataset;Setting;Task;Metric;Type;Category;Backbone;Algorithm;Variant;ID
    ;Configuration;Approach;Name;Base Model;Training data;Variable;System;Strategy;Scenario;Case"""
)
LETTERS = listed(r"\alpha;\beta;\gamma;\lambda;\sigma;\mu;\theta;\epsilon;\rho;\tau;\Omega;\chi;N;n;k;T;L;M;E;x;f;d;p")
TICKS = [
    (r"\checkmark", ""),
    (r"\checkmark", r"$\times$"),
    (r"\ding{51}", r"\ding{55}"),
    (r"\tint{green!50!black}{\ding{51}}", r"\tint{red}{\ding{55}}"),
    (r"\checkmark", "--"),
    (r"$\bullet$", r"$\circ$"),
    ("Yes", "No"),
]


def phrase(rng: Random, least: int, most: int) -> str:
    return " ".join(rng.choices(WORDS, k=rng.randint(least, most))).capitalize()


def sentences(rng: Random, count: int) -> str:
    return " ".join(phrase(rng, 3, 11) + "." for _ in range(count))


def acronym(rng: Random) -> str:
    letters = "".join(rng.choices("ABCDEFGHILMNPRSTV", k=rng.randint(2, 5)))
    return letters + rng.choice(["", "", "", "Net", "-L", "++", "-7B", " v2", "Former", f"-{rng.randint(1, 99)}"])


def symbol(rng: Random) -> str:
    low = rng.choice(["", "", "_0", "_i", "_{1}", r"_{\mathrm{max}}", r"_{\mathrm{eff}}", "_{ij}", "_t"])
    high = rng.choice(["", "", "", "", "^2", "^*", "^{(k)}"])
    return rng.choice(["%s"] * 6 + [r"\hat{%s}", r"\bar{%s}", r"\log{%s}"]) % rng.choice(LETTERS) + low + high


def formula(rng: Random, terms: int) -> str:
    shapes = listed(r"A;A;A B;2 A;A(B);\frac{A}{B};\sqrt{A};\|A\|;\mathcal{O}(A B);\sum_i A;(1 - A);A/B;e^{-A}")
    parts = [rng.choice(shapes).replace("A", symbol(rng)).replace("B", symbol(rng)) for _ in range(terms)]
    return parts[0] + "".join(rng.choice([" + ", " - ", r" \cdot "]) + part for part in parts[1:])


def citer(rng: Random) -> Writer:
    names = listed("Wang;Li;Smith;Zhang;Kumar;Garcia;Chen;Brown;Nguyen;Rossi;Kim;Johnson")
    form = rng.choice([" [{n}]", " [{n}]", r" [\tint{{blue}}{{{n}}}]", " ({a} et al., {y})", " ({y})"])
    return lambda: form.format(n=rng.randint(1, 70), a=rng.choice(names), y=rng.randint(2012, 2025))


def labels(rng: Random, count: int, kind: str = "") -> list[str]:
    """Names of one kind for a run of rows or of columns."""
    kind = kind or rng.choice(["method", "method", "data", "setting", "metric", "step", "step", "phrase", "symbol"])
    if kind == "step":
        letter = rng.choice(LETTERS)
        forms = ["@", "@", "@", f"${letter}={{@}}$", r"@\%", "@-shot", "@K", phrase(rng, 1, 1) + " @", "(@)", "S@"]
        form, (first, step) = rng.choice(forms), rng.choice([(1, 1), (1, 1), (0, 5), (10, 10), (0.1, 0.2), (2015, 1)])
        return [form.replace("@", f"{first + i * step:g}") for i in range(count)]
    if kind == "phrase":
        most = rng.choice([1, 2, 3, 4])
        return [phrase(rng, 1, most) for _ in range(count)]
    if kind == "symbol":
        return [f"${symbol(rng)}$" for _ in range(count)]
    pool = {"method": METHODS, "data": DATASETS, "setting": SETTINGS, "metric": METRICS, "parameter": PARAMETERS}[kind]
    own = rng.choice([0, 0.3, 0.9]) if kind in ("method", "data") else 0.05
    return [acronym(rng) if rng.random() < own else name for name in rng.sample(pool * (1 + count // len(pool)), count)]


PLAIN_NUMBERS = listed(r"A;A;A;A;A;A;A;A;A;A;A\%;I;I;J;S;$A$;$S$")
RICH_NUMBERS = listed(
    r"""A $\pm$ E;$A \pm E$;A$\pm$E;$A_{\pm E}$;A{\scriptsize$\pm$E};A {\tiny $\pm$ E};A (E);A / B;A/B;I (A\%);[A, B]
    ;$A^{+E}_{-E}$;$F \times 10^{-D}$;Fe-0D;A {\scriptsize\tint{green!50!black}{(+E)}};A ($\uparrow$E);+E;AM;A s
    ;A$\times$;A (A--B);A$^{**}$;A$_{\downarrow E}$;I / I;A(D);$<$E;J;S;Dh Dm;A $\rightarrow$ B;\$J"""
)


def numbers(rng: Random, rich: float = 0.25) -> Writer:
    """A writer of numbers that look alike, as those of a column do."""
    form = rng.choice(RICH_NUMBERS if rng.random() < rich else PLAIN_NUMBERS)
    top, places = rng.choice(
        [(1, 2), (1, 3), (1, 3), (1, 4), (100, 1), (100, 1), (100, 2), (100, 2), (10, 2), (999, 1)]
    )
    digits = rng.randint(1, 4)
    fields: dict[str, Writer] = {
        "A": lambda: f"{rng.uniform(0.03, 1) * top:.{places}f}",
        "B": lambda: f"{rng.uniform(0.5, 1) * top:.{places}f}",
        "E": lambda: f"{rng.random() * top / 20:.{places}f}",
        "S": lambda: f"{rng.gauss(0, top / 3):.{places}f}",
        "F": lambda: f"{rng.uniform(1, 9.9):.2f}",
        "I": lambda: str(int(10 ** rng.uniform(0, digits))),
        "J": lambda: f"{int(10 ** rng.uniform(digits, digits + 2)):,}",
        "D": lambda: str(rng.randint(1, 9)),
    }
    return lambda: "".join(fields[letter]() if letter in fields else letter for letter in form)


def ticks(rng: Random) -> Writer:
    yes, no = rng.choice(TICKS)
    return lambda: yes if rng.random() < 0.6 else no
