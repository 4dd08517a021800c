"""Method specs with a gap for a constant, each with a value that makes it true and one that makes it false."""

POINT = "var w : vector(d)\nparam v : vector(d)"
SMOOTH = f"{POINT}, L, r\nassume L > 0, r > 0\nF is convex, smooth(L)\nminimizer v\nstart norm(w - v) <= r\n"
NOISY = f"""{POINT}
F is strongly_convex(1), smooth(2)
minimizer v
assume E[norm(grad(f) - grad(F))^2] <= 1
start norm(w - v) <= 1
"""
TWINS = {
    "one percent": (SMOOTH + "next w = w - grad(F)/L\nshow F <= {}*L*r^2/(4*T + 2)", "1", "0.99"),
    "one T": (SMOOTH + "assume T == 12\nnext w = w - grad(F)/L\nshow F <= {}*L*r^2/50", "1", "0.99"),
    "late": (SMOOTH + "next w = w - grad(F)/L\nshow F <= 100*L*r^2/T^{}", "1", "2"),
    "mean": (SMOOTH + "next w = w - grad(F)/L\nshow mean(F) <= {}*L*r^2/T", "1", "0.49"),
    "domain": (SMOOTH + "domain norm(w - v) <= r\nnext w = w - {}*grad(F)/L\nmeasure F", "2", "2.01"),
    "undefined": (SMOOTH + "next w = w - F/({} + norm(grad(F))^2)*grad(F)\nmeasure F", "1", "0"),
    "invariant": (
        SMOOTH + "state a = 1\nnext a = (1 + sqrt(1 + 4*a^2))/2\nnext w = w\ninvariant a <= k*{} + 2",
        "1",
        "1/2",
    ),
    "claim": (SMOOTH + "next w = w - grad(F)/L\nclaim next(F) <= F - {}*norm(grad(F))^2/L", "1/2", "0.51"),
    "flow": (SMOOTH + "d/dt w = -grad(F)\nshow F <= {}*r^2/T", "1/4", "0.2"),
    "choice": (
        f"{POINT}\nF is strongly_convex(1), smooth(2)\nminimizer v\nstart F <= 1\n"
        "any e : vector(d) where norm(e - grad(F)) <= norm(grad(F))/2\nnext w = w - e/2\nshow F <= {}^T",
        "0.625",
        "0.55",
    ),
    "line search": (
        "var w : vector(2)\nF is strongly_convex(1), smooth(10)\nstart F <= 1\n"
        "any eta where dot(grad(F(w - eta*grad(F))), grad(F)) == 0\nnext w = w - eta*grad(F)\nshow F <= {}^T",
        "(81/121)",
        "0.6",
    ),
    "prox": (
        f"{POINT}\nfunction G is convex, smooth(1)\nfunction h is convex\nF(w) = G(w) + h(w)\nminimizer v\n"
        "start norm(w - v) <= 1\nnext w = prox(h, 1, w - grad(G(w)))\nshow F <= {}/(4*T)",
        "1",
        "0.95",
    ),
    "lasso": (
        "var w : vector(2)\nlet h(u) = norm1(u)\nF(w) = norm(w - [3, 0])^2/2 + h(w)\nminimum 5/2\nstart w = [0, 1]\n"
        "next w = prox(h, 1/2, w - (w - [3, 0])/2)\nshow F <= {}/4^T",
        "2",
        "1.99",
    ),
    "rotation": (
        f"{POINT}\noperator A is monotone\nassume A(v) == 0\nstart norm(w - v) <= 1\nnext w = resolvent(A, 1, w)\n"
        "show norm(w - resolvent(A, 1, w))^2 <= {}/(T + 1)",
        "1/2",
        "0.49",
    ),
    "real operator": (
        "var x\noperator A is cocoercive(1)\nassume A(1) == 0\nstart x = 0\nnext x = x - A(x)\nshow A(x)^2 <= {}/T",
        "1",
        "0.06",
    ),
    "quadratic": (
        f"{POINT}\nF is quadratic, convex, smooth(1)\nminimizer v\nstart norm(w - v) <= 1\nassume T == 1\n"
        "next w = w - grad(F)\nshow F <= {}*2/27",
        "1",
        "0.99",
    ),
    "set": (
        f"{POINT}\nF is convex, smooth(1)\nminimizer v\nconstraint convex, diameter(1)\n"
        "next w = w + 2/(k + 2)*(vertex(grad(F)) - w)\nshow F <= {}/(T + 1)",
        "2",
        "0.9",
    ),
    "ball": (
        "var w : vector(2)\nF(w) = norm(w - [3, 0])^2/2\nconstraint norm(w) <= 1\nminimizer [1, 0]\n"
        "start w = [0, sqrt(1/2)]\nnext w = project(w - grad(F)/10)\nshow F <= 10*{}^T",
        "0.9",
        "0.3",
    ),
    "noise floor": (NOISY + "next w = w - grad(f)/100\nshow E[norm(w - v)^2] <= 0.99^T + {}", "0.01", "0.0049"),
    "large batch": (NOISY + "batch 16\nnext w = w - grad(f)/2\nshow E[norm(w - v)^2] <= 1/4^T + {}/48", "1", "0.99"),
    "clipped": (
        NOISY + "next w = w - grad(f)/max(1, norm(grad(f)))/2\nshow E[norm(w - v)^2] <= {}",
        "(1 + T/2)^2",
        "0.2",
    ),
    "gaussian": (
        f"{POINT}\nrandom e : vector(d) ~ normal\nF is strongly_convex(1), smooth(2)\nminimizer v\n"
        "start norm(w - v) <= 1\nnext w = w - (grad(F) + e)/2\nshow E[norm(w - v)^2] <= 1/4^T + {}/3",
        "d",
        "1",
    ),
    "any noise": (
        "var x\nrandom e ~ uniform(-1, 2)\nF(x) = x^2/2\nstart x = 0\nnext x = x/2 + e\nshow abs(x) <= {}",
        "4",
        "3.9",
    ),
    "batch": (
        "var x\nrandom y ~ choice(-1, 1)\nf(x) = (x - y)^2/2\nminimum 1/2\nstart x = 0\nbatch 4\n"
        "next x = x - grad(f)\nshow E[F] <= {}",
        "1/8",
        "0.124",
    ),
}
CHECKS = {"domain": "method", "undefined": "method", "invariant": "invariant.1", "claim": "claim.1"}
