from benchmarks.card_times.table import ROWS, markdown

print(markdown(ROWS))
