/** Accuracy, macro and weighted F1, MCC and the confusion matrix. The output is the predicted label. */
export const classification = "classification";
