"""The usual mistakes, each in a beginner's words and with hints that go from gentle to plain."""

from typing import NamedTuple


class Mistake(NamedTuple):
    message: str
    hints: tuple[str, ...]


def _mistake(message: str, *hints: str) -> Mistake:
    return Mistake(message, hints)


MISTAKES = {
    "never ends": _mistake(
        "The job never ends: it was still running on a few dozen rows, and was stopped.",
        "Which of your loops could go round for ever?",
        "Look for a `while` whose condition nothing changes, or a list that grows while you loop over it.",
    ),
    "unfinished": _mistake(
        "Part of the job is still empty.",
        "Replace the `...` with your code, then run the cell with the class in it again.",
    ),
    "misspelt method": _mistake(
        "One of the job's methods has nearly the right name, so mrjob never calls it.",
        "The names are mapper, mapper_init, combiner and reducer.",
    ),
    "return for yield": _mistake(
        "A pair is handed over with `return`, where it needs `yield`.",
        "mrjob loops over what a mapper or reducer gives back, and takes each item for a pair.",
        "Write `yield key, value`.",
    ),
    "output shape": _mistake(
        "The output does not have the shape that the exercise asks for.",
        "The key has two parts, store and date, and the value has three numbers.",
    ),
    "no output": _mistake(
        "The job gives no rows at all, at any threshold.",
        "Look at the key groups: does each value arrive as your reducer expects it, tag and all?",
        "Only what the reducer yields is output. What it prints is not.",
    ),
    "several rows for a key": _mistake(
        "A key has several rows in the output, where it should have one.",
        "How often does your `yield` run in one call of the reducer?",
        "Yield once, after the loop over the values. Check its indentation.",
    ),
    "tables not told apart": _mistake(
        "The mapper treats every line as if it came from the same table.",
        "Print your test's result for one line of each table.",
        "After splitting, a Sales line has 5 fields and a Features line has 12.",
    ),
    "sum for average": _mistake(
        "The middle figure is the sum of the amounts, not their average.",
        "Divide by how many there are.",
    ),
    "cache not shipped": _mistake(
        "--features is only passed on as text, so its file is not sent to the tasks.",
        "Declare it with add_file_arg, not add_passthru_arg.",
    ),
    "no threshold argument": _mistake(
        "The job does not accept --threshold, so its threshold is hard-coded or missing.",
        "A job declares its arguments in configure_args.",
        'Add self.add_passthru_arg("--threshold", type=float, default=3.0), and use self.options.threshold.',
    ),
    "no cache argument": _mistake(
        "The job does not accept --features, so it has no cache file: "
        "it must take Features as input or from a fixed path.",
        "In 6.2 only Sales is input. How does Features reach each map task?",
        'Add self.add_file_arg("--features"), and open self.options.features in mapper_init.',
    ),
    "header as data": _mistake(
        "The header row is being read as data.",
        "What is on the first line of each table?",
        "The header is an ordinary line to a job. Recognise it by what it says, and skip it.",
        'Skip a line whose first field is "Store" before you convert anything.',
    ),
    "cache bypassed": _mistake(
        "The job opens a fixed path instead of the cache file that it is given. "
        "That fails on a cluster, or with another table.",
        "A task runs on some other machine, in a folder of its own. Which files are there?",
        'Declare self.add_file_arg("--features"), and open self.options.features, not a name or path of your own.',
    ),
    "cache loaded for every record": _mistake(
        "The rows are right, but the cache file is loaded again for every record, which is very slow on real data.",
        "How often is mapper called, and how often does the cache change?",
        "mapper_init runs once for each map task. Load the dictionary there and keep it on self.",
    ),
    "features as input": _mistake(
        "The job only works when Features is an input too. That is a reduce-side join, and its shuffle is no smaller.",
        "In 6.2 the mapper never sees a features line. Where else can it find the price?",
        "Read self.options.features into a dictionary in mapper_init, and look each sale up in the mapper.",
    ),
    "filter after shuffle": _mistake(
        "The rows are right, but the filter comes after the shuffle, so the shuffle is no smaller than in 6.1.",
        "The mapper already knows the price. Does the reducer need to see a sale that fails the test?",
        "Compare the price with the threshold in the mapper, and yield only the sales that pass.",
    ),
    "lookup finds nothing": _mistake(
        "The lookup never finds a key, so the output is empty: "
        "the dictionary's keys are written differently from the key that is looked up.",
        "Print one key of the dictionary and one key that you look up. Are they exactly alike?",
        'A tuple, a list and a text are different keys, and so are 1 and "1". '
        "Date is field 1 in Features, but field 2 in Sales.",
    ),
    "dept in key": _mistake(
        "Dept is in the key, so a store's departments land in different groups, and no group holds both tables.",
        "Which rows have to meet in one call of the reducer?",
        "Key every row by Store and Date alone. In Sales those are fields 0 and 2.",
    ),
    "wrong date column": _mistake(
        "One table's key does not have its Date in it, so no group holds both tables.",
        "Is Date in the same column in both tables?",
        "Date is field 2 in Sales and field 1 in Features, counting from 0.",
    ),
    "key types differ": _mistake(
        "Store is a number in one table's key and text in the other's, so no group holds both tables.",
        'To the shuffle, 1 and "1" are different keys.',
        "Convert Store with int() on both sides, or on neither.",
    ),
    "keys never meet": _mistake(
        "The two tables write their keys differently, so no group holds both tables.",
        "Only keys that are exactly alike reach the same call of the reducer.",
        "Build the key in the same way for both tables: (store, date).",
    ),
    "values not tagged": _mistake(
        "The fuel price is counted as if it were a sale: the values are not tagged, or the tag is ignored.",
        "When the reducer gets 3.2, how can it tell which table that came from?",
        "Yield each value with the name of its table, and sort them out by that tag in the reducer.",
    ),
    "values read twice": _mistake(
        "The reducer loops over its values twice, and the second pass is empty.",
        "`values` is a stream. What is left of it after one loop, or after one min()?",
        "Do everything in a single loop, or start with values = list(values).",
    ),
    "value order assumed": _mistake(
        "The job assumes that the features value comes first (or last), but values arrive in no promised order.",
        "What does your reducer do if the price is the fifth value?",
        "Go through all the values first, keeping the price and the amounts. Decide only after the loop.",
    ),
    "key without sales": _mistake(
        "A key that has features but no sales is not handled.",
        "What does the reducer receive for a week in which a store sold nothing?",
        "Yield nothing for a key that has no sales amounts.",
    ),
    "sales without features": _mistake(
        "Sales that have no features row are not dropped.",
        "If a week has no fuel price at all, is its price above the threshold?",
        "Start with no price (None, or dictionary.get), and yield nothing unless one was found.",
    ),
    "not strictly above": _mistake(
        "A week whose price is exactly the threshold is kept, but the price must be strictly above it.",
        "Is 3.0 above 3.0?",
        "Compare with >, not >=.",
    ),
    "no filter": _mistake(
        "There is no filter: every week is kept, whatever its fuel price.",
        "Where does your job compare the price with the threshold?",
        "Yield only when the price is above self.options.threshold.",
    ),
    "filter reversed": _mistake(
        "The filter is the wrong way round: it keeps the cheap weeks.",
        "The question asks for weeks whose price is above the threshold.",
    ),
    "threshold hard-coded": _mistake(
        "The threshold is hard-coded: the output does not change when --threshold does.",
        "Where does the number in your comparison come from?",
        "Compare with self.options.threshold.",
    ),
    "temperature as price": _mistake(
        "Temperature is being read as Fuel_Price.",
        "Count the columns of Features, starting from 0.",
        "Temperature is field 2, and Fuel_Price is field 3.",
    ),
    "amounts as text": _mistake(
        'Amounts are compared as text, in which "9.5" comes after "120".',
        "What type does line.split give you?",
        "Convert each amount with float() before min() and max() see it.",
    ),
    "starts at zero": _mistake(
        "The minimum or maximum starts at 0, so 0 turns up where no sale is 0.",
        "What if every sale in a week is above 0, or every one is below it?",
        "Start from the first amount, or collect the amounts and use min() and max().",
    ),
    "figures out of order": _mistake(
        "The three figures are right, but in another order.",
        "Yield (minimum, average, maximum).",
    ),
    "average in combiner": _mistake(
        "The combiner takes an average, and an average of averages is wrong when the parts differ in size.",
        "One map task has the sales 10, 10 and 10, and another has 50. What is the average?",
        "Let the combiner pass on a sum and a count, and divide only in the reducer.",
    ),
    "combiner changes answer": _mistake(
        "The answer depends on the combiner, which Hadoop may run zero, one or several times.",
        "Would your reducer work on the mapper's own output? Would your combiner work on its own output?",
        "A combiner must keep the key, and yield values of the same shape as the mapper's.",
    ),
    "first line skipped": _mistake(
        "Every map task skips its first line as a header, but only a file's first split starts with one. "
        "The answer changes with the split size.",
        "A file is cut into splits. What is on the first line of the second split?",
        'Recognise the header by what it says: its first field is "Store".',
    ),
    "depends on tasks": _mistake(
        "The answer changes with the number of tasks.",
        "Each task is a new instance of your class. What do you keep on self from one line or key to the next?",
        "Whatever must meet has to travel under the same key, not in a variable.",
    ),
}
