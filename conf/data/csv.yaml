defaults: [splits]

name: csv
root: null # holds scores.csv: file,score[,caption,group,responses,split]
