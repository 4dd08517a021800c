"""List the methods of the library, or print one as a spec that can be checked.

examples:
  lyapsym methods nesterov
  lyapsym methods nesterov-convex > mine.lyp
  lyapsym check lasso.lyp --method fista
"""

from argparse import ArgumentParser, Namespace

from lyapsym.language import library


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the method to print, or one of its forms")


def run(arguments: Namespace) -> int:
    if arguments.name is None:
        forms = [form for name in library.names() for form in library.forms(name)]
        labels = [f"  {form.name}" if "-" in form.name else form.name for form in forms]
        for label, form in zip(labels, forms, strict=True):
            print(f"{label:<{max(map(len, labels))}}  {form.title}")
        return 0
    name = arguments.name.removesuffix(".lyp")
    forms = library.forms(name.partition("-")[0])
    chosen = [form for form in forms if form.name == name] or library.forms(name)
    others = [form.name for form in forms if form not in chosen]
    print("\n".join(form.text for form in chosen) + f"\n# Other forms: {', '.join(others)}\n" * bool(others), end="")
    return 0
