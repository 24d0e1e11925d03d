defaults: [splits]

name: mediaeval
root: null # is or contains a dev set; without it, the generated demo clips
labels: null # name these two files if they are not found, or not found alone
captions: null
