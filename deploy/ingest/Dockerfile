# Build in a folder that holds your bqtools.yaml, its SQL files, and a wheel of bqtools in dist/.
FROM python:3.13-slim

COPY dist/bqtools-*.whl /wheels/
RUN pip install --no-cache-dir "$(ls /wheels/*.whl)[files]"

COPY . /project
WORKDIR /project
USER nobody

# One broken file makes `run` exit with 1 after it has built the rest, so `deliver` follows either way.
CMD ["sh", "-c", "bqtools run \"$FLOW\"; built=$?; bqtools deliver \"$FLOW\" && exit $built"]
