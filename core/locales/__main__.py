"""`python -m core.locales` brings the catalogues up to date with the source."""

from core.language import CATALOGUES
from core.locales import extract, update

texts = extract()
for path in sorted(CATALOGUES.glob("*.po")):
    print(f"{path.name}: {update(path, texts)} of {len(texts)} texts are not translated")
