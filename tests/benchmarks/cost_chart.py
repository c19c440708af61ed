"""The cost benchmark as a bar chart. Each schedule has its own scale, on which its longest bar fills the width."""

BARS = {"fixed window": "#9aa0a6", "run_flow": "#1a73e8", "floor": "#34a853"}
WIDTH, LEFT, LONGEST, ROW = 720, 110, 510, 22


def chart(results: dict, variant: str, days: int) -> str:
    shapes, y = [_text(12, 24, f"Modelled GB billed in {days} days at 1 GB a day ({variant})", "bold")], 36
    for schedule, sides in results.items():
        sizes = [sum(sides[side]["by_kind"][variant].values()) for side in ("baseline", "run_flow")]
        sizes.append(sides["run_flow"]["floor"])
        y += ROW
        shapes.append(_text(12, y, schedule.capitalize(), "bold"))
        for (name, colour), size in zip(BARS.items(), sizes, strict=True):
            y += ROW
            length = max(1, round(LONGEST * size / max(sizes)))
            shapes.append(f'<rect x="{LEFT}" y="{y - 13}" width="{length}" height="17" fill="{colour}"/>')
            shapes += [_text(12, y, name), _text(LEFT + length + 6, y, f"{size / 1e9:,.0f} GB")]
        y += ROW // 2
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])


def _text(x, y, text, weight="normal"):
    return f'<text x="{x}" y="{y}" font-weight="{weight}">{text}</text>'
